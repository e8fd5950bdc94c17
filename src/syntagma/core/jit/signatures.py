"""The list of kernel signatures, as JSON Lines. `make signatures` writes it.

A line has a kernel's import path and the types of its arguments. A type is a scalar's name, the
import path of a struct's dtype, an array such as `uint8[C1 readonly]` with its layout and dimension
count, a list for a tuple, or `{import path: fields}` for a named tuple.
"""

import json
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

type TypeDescription = str | list[TypeDescription] | dict[str, list[TypeDescription]]

SIGNATURES_PATH = Path(__file__).with_name("signatures.jsonl")

_ARRAY_PATTERN = re.compile(r"(.+)\[([CFA])(\d)( readonly)?\]")


class Signature(NamedTuple):
    kernel_path: str
    arguments: list[TypeDescription]


def read_signatures() -> list[Signature]:
    return [Signature(*json.loads(line)) for line in SIGNATURES_PATH.read_text().splitlines()]


def resolve_path(path: str) -> Any:
    """Return the object at `module:name`, where the module is relative to the package."""
    return resolve_name(f"syntagma.{path}")


def parse_type(description: TypeDescription) -> Any:
    """Return the Numba type for `description`."""
    from numba import from_dtype, types

    if isinstance(description, list):
        return types.BaseTuple.from_types(list(map(parse_type, description)))
    if isinstance(description, dict):
        [(class_path, fields)] = description.items()
        return types.BaseTuple.from_types(list(map(parse_type, fields)), resolve_path(class_path))
    if match := _ARRAY_PATTERN.fullmatch(description):
        element, layout, dimension_count, readonly = match.groups()
        return types.Array(parse_type(element), int(dimension_count), layout, bool(readonly))
    if ":" in description:
        return from_dtype(resolve_path(description))
    return getattr(types, description)
