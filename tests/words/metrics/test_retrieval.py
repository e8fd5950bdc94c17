import numpy as np
import pytest
import pytrec_eval

from syntagma import words
from tests.words import samples


@pytest.mark.parametrize("method", ["bm25", "hybrid"])
@pytest.mark.parametrize("seed", range(3))
def test_evaluate_equals_pytrec_eval(method, seed):
    rng = np.random.default_rng(seed)
    # Repeated texts give tied scores.
    documents = {f"d{index}": line for index, line in enumerate(samples.generate_lines(20) * 3)}
    queries = {f"q{index}": line for index, line in enumerate(samples.generate_lines(8, seed + 1))}
    judgements = {
        query: {f"d{index}": int(rng.integers(-1, 4)) for index in rng.choice(70, 25)}
        for query in list(queries)[1:]
    }
    judgements["q1"] = {"d0": 0}
    index = words.learn_index(documents, method=method)
    results = index.nearest(queries.values(), top=1000)
    run = dict(zip(queries, map(dict, results), strict=True))
    expected = pytrec_eval.RelevanceEvaluator(judgements, {"map", "ndcg_cut.10"}).evaluate(run)
    actual = index.evaluate(judgements, queries=queries)
    assert (actual["queries"], actual["unjudged"]) == (len(expected), 1)
    for name, peer_name in [("map", "map"), ("ndcg@10", "ndcg_cut_10")]:
        assert actual[name] == pytest.approx(np.mean([row[peer_name] for row in expected.values()]))
