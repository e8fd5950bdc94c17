"""`syntagma demo distance`: find near-duplicate functions in the standard library."""

import ast
import sysconfig
from pathlib import Path

from syntagma.trees.edit_distance.diff import Difference, diff
from syntagma.trees.edit_distance.distances import pairs_within
from syntagma.trees.io.readers import as_forest

_MODULES = ("bisect", "bz2", "gzip", "heapq", "lzma", "ntpath", "posixpath", "queue")
_THRESHOLD = 10
_MIN_NODE_COUNT = 50


def run_diff_demo() -> tuple[str, Difference]:
    paths = [Path(sysconfig.get_path("stdlib"), f"{module}.py") for module in _MODULES]
    functions = {
        f"{node.name} ({path.name}:{node.lineno})": as_forest(node)
        for path in paths
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.FunctionDef)
    }
    names = [name for name, tree in functions.items() if len(tree.sizes) >= _MIN_NODE_COUNT]
    pairs = pairs_within([functions[name] for name in names], threshold=_THRESHOLD)
    *_, old, new = max((distance, names[i], names[j]) for i, j, distance in pairs)
    description = (
        f"Compared the syntax trees of {len(names)} functions in {len(_MODULES)} of Python's "
        f"modules, and found {len(pairs)} pairs within {_THRESHOLD} edits.\n"
        f"These edits turn {old} into {new}."
    )
    return description, diff(functions[old], functions[new])
