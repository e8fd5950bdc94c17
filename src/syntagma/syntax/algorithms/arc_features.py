"""Positions in a dependency tree that the relation labeller's feature templates can refer to."""

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.jit.kernels import kernel
from syntagma.syntax.algorithms.arc_hybrid import bucket_distance
from syntagma.syntax.algorithms.token_features import NONE, WINDOW, TokenFeatures

# These names are stored in model files. `l`, `l2`, `r` and `r2` are the two outermost children on
# each side, and `il` is the innermost left child; the prefix `h` selects those of the head. `inner`
# and `outer` are the adjacent siblings towards and away from the head. `reach` is the bucketed
# distance to the head, negative for a left dependent, and `side` is its sign.
_RELATIVES = ("l", "l2", "il", "r", "r2", "inner", "outer")
_L, _L2, _IL, _R, _R2, _INNER, _OUTER = range(len(_RELATIVES))
ARC_POSITIONS = (
    *WINDOW,
    *_RELATIVES,
    *(f"h{relative}" for relative in _RELATIVES),
    "head",
    "grand",
    "side",
    "reach",
)


def compute_arc_positions(token_features: TokenFeatures, heads: Int32Array) -> Int32Array:
    """Return one row of `ARC_POSITIONS` per word."""
    relatives, head_distances = _find_relatives(heads)
    grandparents = np.append(heads, np.int32(NONE))[heads]
    blocks = [token_features.compute_window_positions(), relatives[:-1], relatives[heads]]
    return np.column_stack([*blocks, heads, grandparents, np.sign(head_distances), head_distances])


def find_outer_children(heads: Int32Array) -> Int32Array:
    """Return each word's leftmost and rightmost child, with a final row for `NONE`."""
    return _find_relatives(heads)[0].take([_L, _R], axis=1)


@kernel
def _find_relatives(heads: Int32Array) -> tuple[Int32Array, Int32Array]:
    """Return each word's `_RELATIVES` and its signed, bucketed distance to its head."""
    relatives = np.full((len(heads) + 1, len(_RELATIVES)), NONE, np.int32)
    head_distances = np.zeros(len(heads), np.int32)
    # Visit each side from the head outwards, so that the last child seen is the outermost.
    for side, outermost, second in ((1, _L, _L2), (-1, _R, _R2)):
        for word in range(len(heads) - 1, -1, -1) if side == 1 else range(0, len(heads), 1):
            head = heads[word]
            if head == NONE or (head - word) * side < 0:
                continue
            inner = relatives[word, _INNER] = relatives[head, outermost]
            relatives[head, outermost], relatives[head, second] = word, inner
            head_distances[word] = side * bucket_distance(word, head)
            if inner != NONE:
                relatives[inner, _OUTER] = word
            elif side == 1:
                relatives[head, _IL] = word
    return relatives, head_distances
