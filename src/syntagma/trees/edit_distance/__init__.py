"""Tree edit distance, edit scripts, and nearest-neighbour search by that distance.

The kernels maximise a *saving* instead of minimising a cost. The saving of a mapping is the
*rebuild cost* (deleting one tree and inserting the other) minus the cost of the mapping. Mapping
node `v` to node `w` has the *node saving* `delete(v) + insert(w) - rename(v, w)`. With `v` and `w`
the leftmost roots of forests `F` and `G`,

    saving(F, G) = max(saving(F - v, G), saving(F, G - w),
                       saving(F - tree(v), G - tree(w)) + savings[v, w])

where `savings[v, w]` is the *subtree saving*: the node saving plus the saving between the forests
below `v` and `w`. The matrix `savings` starts with node savings and is updated in place. Costs
enter only through that initial matrix, an empty forest saves 0, and a skipped cell reads as 0.

`dispatch` selects among `zhang_shasha`, `banded` (Touzet) and `heavy_paths` (Demaine et al.).
"""
