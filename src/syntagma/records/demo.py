"""`syntagma demo compressor`: JSON records that describe the functions of Python's library."""

import ast
import json
import sysconfig
from collections.abc import Iterator
from compression import zstd
from pathlib import Path

from syntagma.records.learning import learn
from syntagma.records.model import Compressor

_MODULE_NAMES = "argparse ast calendar difflib ipaddress mailbox pdb statistics tarfile typing"
_DICTIONARY_BYTES = 1 << 14


def learn_demo() -> tuple[str, Compressor]:
    records = [record for name in _MODULE_NAMES.split() for record in _describe_functions(name)]
    training, held_out = [record for i, record in enumerate(records) if i % 5], records[::5]
    model = learn(training)
    metrics = model.evaluate(held_out)
    dictionary = zstd.train_dict(training, _DICTIONARY_BYTES)
    zstd_bytes = sum(len(zstd.compress(record, 19, zstd_dict=dictionary)) for record in held_out)
    description = (
        f"Learned from {len(training):,} JSON records about functions in Python's library.\n"
        f"{len(held_out):,} held-out records average {metrics['bytes_per_record']:.0f} bytes, and "
        f"{metrics['bytes_per_payload']:.1f} when each is compressed alone; zstd with a trained "
        f"dictionary gives {zstd_bytes / len(held_out):.1f}."
    )
    return description, model


def _describe_functions(module_name: str) -> Iterator[bytes]:
    source = Path(sysconfig.get_path("stdlib"), f"{module_name}.py").read_bytes()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef):
            description = {
                "module": module_name,
                "name": node.name,
                "parameters": [parameter.arg for parameter in node.args.args],
                "first_line": node.lineno,
                "last_line": node.end_lineno,
                "documented": ast.get_docstring(node) is not None,
            }
            yield json.dumps(description).encode()
