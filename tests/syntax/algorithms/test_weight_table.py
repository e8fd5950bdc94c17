import numpy as np
import pytest

from syntagma import InputError
from syntagma.syntax.algorithms.weight_table import (
    build_table,
    compute_scores,
    get_score_width,
    look_up_rows,
)


@pytest.mark.parametrize(
    ("label_count", "key_count"), [(1, 0), (3, 130_000), (5, 900), (9, 30_000), (29, 900), (70, 9)]
)
def test_table_matches_dictionary(label_count, key_count):
    random = np.random.default_rng(0)
    all_keys = (2 * random.choice(2**31, key_count + 100, replace=False) + 1).astype(np.int32)
    # The keys of transitions are small and even.
    all_keys[: key_count // 100] = 2 * np.arange(key_count // 100) + 2
    weights = random.integers(-127, 128, (len(all_keys), label_count)).astype(np.int8)
    weights[key_count:] = 0
    table, _ = build_table(all_keys[:key_count], weights[:key_count], key_count)
    assert np.array_equal(look_up_rows(table, all_keys, label_count), weights)
    keys, scores = all_keys[-200:], np.empty(get_score_width(label_count), np.int16)
    compute_scores(table, keys, np.empty_like(keys), scores)
    assert scores[:label_count].tolist() == weights[-200:].sum(axis=0).tolist()


def test_table_rejects_repeated_keys():
    with pytest.raises(InputError, match="repeated or collide"):
        build_table(np.array([1, 3, 1], np.int32), np.zeros((3, 3), np.int8), 3)
