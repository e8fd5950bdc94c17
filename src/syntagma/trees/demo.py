"""`syntagma demo trees`: classify standard-library functions by package, from their ASTs."""

import ast
import sysconfig
from pathlib import Path

from syntagma.trees.io.readers import as_forest
from syntagma.trees.learning import learn
from syntagma.trees.model import TreeModel

_PACKAGES = ("asyncio", "email", "logging", "xml/dom")


def learn_demo() -> tuple[str, TreeModel]:
    functions, packages = [], []
    for package in _PACKAGES:
        for path in sorted(Path(sysconfig.get_path("stdlib"), package).glob("*.py")):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                    if ast.get_docstring(node):
                        del node.body[0]
                    functions.append(node)
                    packages.append(package)
    forest = as_forest(functions).with_classes(packages)
    model = learn(forest.select([index % 5 > 0 for index in range(len(forest))]))
    metrics = model.evaluate(forest[::5])
    description = (
        f"Learned the syntax trees of {model.class_sizes.sum():,} functions in Python's "
        f"{', '.join(_PACKAGES)}.\nIt names the right package for {metrics['accuracy']:.1%} of "
        f"{metrics['trees']:,} other functions."
    )
    return description, model
