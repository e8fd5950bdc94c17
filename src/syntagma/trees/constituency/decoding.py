"""Labelled-recall decoding (Goodman 1996): CKY for the tree with the most likely brackets."""

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array, Int64Array
from syntagma.core.jit.kernels import kernel

# A bracket is worth including if its posterior exceeds this, which balances precision and recall.
BRACKET_THRESHOLD = 0.38


def decode_spans(posteriors: Float64Array, chains: Int32Array) -> list[tuple[int, int, int]]:
    """Return the (chain, start, end) of each phrase of the best tree, in preorder.

    `posteriors[start, end, label]` is a bracket's probability. A row of `chains` has labels that
    can share a span, padded with -1.
    """
    length = len(posteriors)
    starts, ends = np.nonzero(posteriors.max(axis=2) > BRACKET_THRESHOLD)
    label_gains = posteriors[starts, ends][:, chains] - BRACKET_THRESHOLD
    chain_gains = label_gains.sum(axis=2, where=chains >= 0)
    shape = posteriors.shape[:2]
    span_gains, span_chains = np.zeros(shape), np.zeros(shape, np.int64)
    span_gains[starts, ends] = chain_gains.max(axis=1, initial=0)
    span_chains[starts, ends] = chain_gains.argmax(axis=1)
    splits = _find_best_splits(span_gains)
    phrases, pending = [], [(0, length)]
    while pending:
        start, end = pending.pop()
        if span_gains[start, end] > 0:
            phrases.append((int(span_chains[start, end]), start, end))
        if split := int(splits[start, end]):
            pending += [(split, end), (start, split)]
    return phrases


@kernel
def _find_best_splits(span_gains: Float64Array) -> Int64Array:
    totals, splits = np.zeros(span_gains.shape), np.zeros(span_gains.shape, np.int64)
    for end in range(1, span_gains.shape[1]):
        for start in range(end - 1, -1, -1):
            for split in range(start + 1, end):
                total = totals[start, split] + totals[split, end]
                if split == start + 1 or total > totals[start, end]:
                    totals[start, end], splits[start, end] = total, split
            totals[start, end] += span_gains[start, end]
    return splits
