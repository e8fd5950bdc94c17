"""The level 1 codec: rows are split into templates and columns, whose streams zstd compresses.

`values` and `planning` are heuristics that may change, because the payload states
every choice. `layout`, `decoder` and the formatting in `numbers` define the format.
"""
