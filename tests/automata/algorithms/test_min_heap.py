import heapq

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from syntagma.automata.algorithms.min_heap import pop_key, push_key


@given(st.lists(st.none() | st.integers(-20, 20)))
def test_min_heap_matches_heapq(operations):
    heap, expected = np.zeros(len(operations) + 1, np.int64), []
    for key in operations:
        if key is not None:
            push_key(heap, key)
            heapq.heappush(expected, key)
        elif expected:
            assert pop_key(heap) == heapq.heappop(expected)
    assert heap[0] == len(expected)
