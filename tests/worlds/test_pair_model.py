import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import syntagma
from syntagma import InputError, worlds
from syntagma.core.linalg import log_softmax
from syntagma.worlds.algorithms import producer

VERSION_2 = Path(__file__).with_name("pairs-version-2.syn")

SHAPES = {"ball": "bola", "box": "caja", "cup": "taza", "<key>": "llave"}
SIZES = {"tiny": "mínima", "small": "pequeña", "big": "grande"}
OWNERS = {"Ann": "Ana", "Bob": "Beto", "Cy": "Ciro"}
HELD_OUT = [1, 17, 33]


def generate_pairs(language="en"):
    """The two languages order their words differently. `cm` is not between 0 and 1."""
    records = []
    for owner, size, shape in product(OWNERS, SIZES, SHAPES):
        english = f"{owner} has a {size} {shape}"
        spanish = f"una {SHAPES[shape]} {SIZES[size]} es de {OWNERS[owner]}"
        indicators = {name: float(name in (owner, shape)) for name in [*OWNERS, *SHAPES]}
        sentence = english if language == "en" else spanish
        records.append(
            {"sentence": sentence, "cm": 10 + 20 * list(SIZES).index(size), **indicators}
        )
    return pd.DataFrame(records)


@pytest.fixture(scope="module")
def world():
    frames = [generate_pairs(name).drop(HELD_OUT).assign(language=name) for name in ("en", "es")]
    return worlds.learn(pd.concat(frames), units=16, epochs=400)


def test_predict_generalises_in_data_units(world):
    test_set = generate_pairs().loc[HELD_OUT]
    beliefs = pd.DataFrame(world.predict(test_set.sentence))
    assert list(beliefs) == list(test_set)[1:]
    assert beliefs.cm.tolist() == pytest.approx(test_set.cm.tolist(), abs=8)
    assert (beliefs.iloc[:, 1:].round().to_numpy() == test_set.iloc[:, 2:].to_numpy()).all()
    with pytest.raises(InputError, match="'bal' is unknown; did you mean 'ball'"):
        world.predict("Ann has a big bal")


def test_produce_expresses_unseen_and_noisy_situations(world):
    pairs = generate_pairs("es")
    assert world.produce(pairs.iloc[:, ::-1], to="es") == pairs.sentence.tolist()
    noisy = pairs.iloc[:, 1:].to_numpy() + np.random.default_rng(0).normal(0, 0.05, (36, 8))
    assert world.produce(noisy, to="ES") == pairs.sentence.tolist()
    with pytest.raises(InputError, match="`to` must name a language: 'en', 'es'"):
        world.produce(pairs)


def test_translate_detects_source_language(world):
    english, spanish = (generate_pairs(name).sentence[HELD_OUT].tolist() for name in ("en", "es"))
    assert list(map(world.translate, english + spanish)) == spanish + english


def test_evaluate_counts_wrong_pairs(world):
    test_set = generate_pairs().loc[HELD_OUT]
    assert world.evaluate(test_set)["exact_production"] == 1
    test_set.loc[1, "sentence"] = "Bob has a tiny box"
    metrics = world.evaluate(test_set)
    assert metrics["identification"] == metrics["exact_production"] == pytest.approx(2 / 3)
    assert metrics["similarity"] == pytest.approx((0.8 + 2) / 3)


def test_search_matches_training_inputs(world):
    """The incremental beam scores equal those from the inputs that training encodes."""
    language = world.languages["en"]
    corpus, (hidden, output) = language.corpus, language.producer
    vector = corpus.standardise(corpus.vectors[3])
    results = language.producer.search(vector, producer.collect_successors(corpus.sentences, 1))
    assert len(results) > 10
    for sentence, score in results.items():
        positions = np.arange(len(sentence) + 1)
        codes = np.tile([-1, -1, -1, *sentence, -1], (len(positions), 1))
        vectors = np.tile(vector, (len(positions), 1))
        inputs = producer._encode_inputs(vectors, codes, positions, output.shape[1])
        logits = np.maximum(inputs @ hidden[:-1] + hidden[-1], 0) @ output[:-1] + output[-1]
        assert score == pytest.approx(log_softmax(logits)[positions, codes[0, 3:]].sum(), abs=1e-3)


def test_cli_runs_every_command(cli, write):
    english, spanish = generate_pairs(), generate_pairs("es").iloc[:, ::-1]
    tables = [
        write("en.tsv", english[::2].to_csv(sep="\t", index=False)),
        write("es.csv", spanish.to_csv(sep=";", decimal=",")),
        write("more.csv", english[1::2].to_csv(index=False)),
    ]
    summary = cli("learn", "world", *tables, "--epochs", 1, "--units", 4, "-o", "w.syn")
    assert "en: 36 sentences of 36 situations; es: 36 sentences" in summary
    beliefs = cli("predict", "w.syn", "-", "--json", stdin="Ann has a tiny ball\n")
    assert json.loads(beliefs)["beliefs"] == pytest.approx(english.iloc[0, 1:].to_dict())
    expected = "una bola mínima es de Ana\n"
    assert cli("translate", "w.syn", "--situations", "-", "--to", "es", stdin=beliefs) == expected
    assert cli("translate", "w.syn", "Ann has a tiny ball") == expected
    produced = cli("translate", "w.syn", "--situations", "es.csv", "--to", "en")
    assert produced.splitlines() == english.sentence.tolist()
    assert json.loads(cli("evaluate", "w.syn", "es.csv", "--json"))["identification"] == 1
    assert "either a text" in cli.error("translate", "w.syn")
    assert "missing: 'cm'" in cli.error("evaluate", "w.syn", write("s.txt", "Ann has a big box\n"))
    cli("show", "w.syn", "-o", "w.html")
    assert "<key>" not in Path("w.html").read_text()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("sentence,a\nup,1\ndown,\n", {}, "line 3: '' in the column 'a'"),
        ("sentence,a,b\nup,1,x\ndown,0,y\n", {}, "line 2: 'x' in the column 'b'"),
        ("sentence,a\nup,1\n,0\n", {}, "line 3: a sentence has no words"),
        ("sentence,a,a\nup,1,0\ndown,0,1\n", {}, "several columns are called 'a'"),
        ("sentence,a\nup,1\ndown,0\n", {"space": "map"}, "`space` does not apply"),
    ],
)
def test_learn_rejects_invalid_pairs(write, text, options, message):
    with pytest.raises(InputError, match=message):
        worlds.learn(worlds.read(write("p.csv", text)), **options)


def test_learn_accepts_one_pair():
    world = worlds.learn([{"sentence": "hello", "x": -5}], epochs=1, units=2)
    assert world.produce({"x": 3}) == ["hello"]
    assert "<svg" in world.describe().render_html()


def test_load_reads_format_version_2():
    assert syntagma.load(VERSION_2).translate("una caja mínima es de Ana") == "Ann has a tiny box"
