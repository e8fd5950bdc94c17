"""`syntagma demo compression`: compresses the syntax trees of Python modules in three formats."""

import ast
import bz2
import json
import lzma
import sysconfig
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from syntagma.archives.operations import compress
from syntagma.report import Figure, Page, Table, plots
from syntagma.trees.io.readers import as_forest

_MODULE_NAMES = ("argparse", "calendar", "difflib", "ipaddress", "tarfile")


def run_compression_demo() -> tuple[str, Page]:
    paths = [Path(sysconfig.get_path("stdlib"), f"{module}.py") for module in _MODULE_NAMES]
    modules = [ast.parse(path.read_bytes()) for path in paths]
    texts = {
        "Brackets": "\n".join(as_forest(modules, "structure").write("braces")).encode(),
        "JSON": json.dumps(list(map(_convert_to_json, modules))).encode(),
        "XML": b"\n".join(ElementTree.tostring(_convert_to_xml(module)) for module in modules),
    }
    rows: list[list[str | int]] = []
    labels, ratios = [], []
    for name, text in texts.items():
        archives = bz2.compress(text), lzma.compress(text), compress(text, test=True)
        rows.append([name, len(text), *map(len, archives)])
        labels += [f"{name}, {tool}" for tool in ("bzip2", "xz", "Syntagma")]
        ratios += [len(text) / len(archive) for archive in archives]
    blocks = (
        Table("Bytes", ["format", "original", "bzip2", "xz", "Syntagma"], rows),
        Figure(
            "Compression ratios", partial(plots.draw_bar_chart, labels, ratios, "compression ratio")
        ),
    )
    summary = (
        f"Wrote the syntax trees of {len(modules)} of Python's modules in three formats, "
        "compressed them, and verified the round trip."
    )
    return summary, Page("Compression", {"modules": ", ".join(_MODULE_NAMES)}, blocks)


def _get_identifiers(node: ast.AST) -> dict[str, str]:
    fields = ast.iter_fields(node)
    return {field: text for field, text in fields if isinstance(text, str) and text.isidentifier()}


def _convert_to_json(node: ast.AST) -> dict[str, object]:
    children = list(map(_convert_to_json, ast.iter_child_nodes(node)))
    return {"type": type(node).__name__, **_get_identifiers(node), "children": children}


def _convert_to_xml(node: ast.AST) -> ElementTree.Element:
    element = ElementTree.Element(type(node).__name__, _get_identifiers(node))
    element.extend(map(_convert_to_xml, ast.iter_child_nodes(node)))
    return element
