import pandas as pd
import pytest

import syntagma
from syntagma import worlds


@pytest.mark.parametrize(
    ("space", "method", "correlation", "comprehension", "error"),
    [
        ("exact", "rules", 0.999999, 0.999999, 1e-9),
        ("competitive", "rules", 0.998, 0.95, 0.02),
        ("exact", "network", 0.999999, 0.95, 0.02),
        ("map", "elman", 0.94, 0.38, 0.2),
    ],
)
def test_learn_reproduces_comprehension_experiment(
    tmp_path, space, method, correlation, comprehension, error
):
    world = worlds.learn(worlds.example("singers"), space=space, method=method)
    metrics = world.evaluate()
    assert (len(world.situations), metrics["sentences"]) == (227, 396)
    assert (metrics["new_wordings_sentences"], metrics["new_situations_sentences"]) == (18, 8)
    assert metrics["belief_correlation"] > correlation
    assert metrics["held_out_understood"] == 1
    assert metrics["held_out_comprehension"] > comprehension
    assert metrics["held_out_inference_error"] < error
    world.save(tmp_path / "w.syn")
    assert syntagma.load(tmp_path / "w.syn").evaluate() == metrics


def test_learn_recovers_restaurant_sentences_by_name_swaps(data):
    observations = worlds.read(data / "maps/restaurant-world-observations.csv")
    sentences = worlds.read_sentences(data / "maps/restaurant-world-sentences.tsv")
    world = worlds.learn(observations, [s for n, s in enumerate(sentences) if n % 5])
    assert world.evaluate(sentences[::5])["comprehension"] > 0.94
    reference = pd.read_csv(data / "maps/restaurant-world-sentences.tsv", sep="\t", dtype=str)
    beliefs = [worlds.belief(world.vector(m), world.space.weights) for m in reference["meaning"]]
    assert beliefs == pytest.approx([bits.count("1") / 150 for bits in reference.iloc[:, 3]])
