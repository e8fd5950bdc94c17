import numpy as np

from syntagma.core.linalg import normalise_rows
from syntagma.core.search.neighbours import CosineIndex


def test_cosine_index_is_exact_for_single_and_batched_queries():
    vectors = normalise_rows(np.random.default_rng(0).normal(size=(6000, 24)).astype(np.float32))
    vectors[100:200] = normalise_rows(vectors[0] + vectors[100:200] / 100)
    index, queries = CosineIndex(vectors), vectors[:60]
    for query, (rows, cosines) in zip(queries, index.find_nearest(queries, 7), strict=True):
        assert rows.tolist() == np.argsort(-(vectors.astype(float) @ query))[:7].tolist()
        [(single_rows, single_cosines)] = index.find_nearest(query[None], 7)
        assert single_rows.tolist() == rows.tolist()
        assert single_cosines.tolist() == cosines.tolist()
