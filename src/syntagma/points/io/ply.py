"""The PLY format (Turk, 1994), in ASCII and binary, with any elements and properties."""

import re
import struct
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import Float64Array, Int64Array, UInt8Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.parallel import split_range
from syntagma.core.ragged import compute_offsets
from syntagma.points.cloud import AXES, TEXT, Cloud, Columns, ListColumn, count_rows
from syntagma.points.io.conversion_loss import Serialised, convert_to_numeric, list_lost_records

SIGNATURE = re.compile(rb"(?i)(\xef\xbb\xbf)?\s*ply[ \t]*[\r\n]")

_HEADER_END = re.compile(rb"(?i)[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r|\Z)")
_ROW_COUNT = re.compile(r"[0-9]{1,18}")
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_CLASSIC_TYPES = {
    "char": "b", "uchar": "B", "short": "h", "ushort": "H",
    "int": "i", "uint": "I", "float": "f", "double": "d",
}  # fmt: skip
_TYPES = _CLASSIC_TYPES | {np.dtype(code).name: code for code in _CLASSIC_TYPES.values()}
_TYPE_NAMES = {np.dtype(code): name for name, code in _CLASSIC_TYPES.items()}
_CHUNK_ROWS = 1 << 16


class _Element(NamedTuple):
    row_count: int
    # Each property's type. That of a list comes after the type of its length.
    properties: dict[str, list[str]]


def parse_ply(data: bytes) -> Cloud:
    if not (end := _HEADER_END.search(data)):
        raise InputError("is cut short: its header has no end_header")
    encoding, comments, declared = _parse_header(data[: end.start()])
    names = list(declared["vertex"].properties) if "vertex" in declared else []
    axes = [axis if axis in names else axis.upper() for axis in AXES]
    if any(axis not in names or len(declared["vertex"].properties[axis]) > 1 for axis in axes):
        raise InputError("has no vertex element with x, y and z")
    elements = _parse_body(data, end.end(), encoding, declared)
    vertex = elements.pop("vertex")
    positions = np.stack([vertex.pop(axis) for axis in axes], axis=1)
    attributes = {
        name: values for name, values in vertex.items() if not isinstance(values, ListColumn)
    }
    if lists := {name: values for name, values in vertex.items() if name not in attributes}:
        elements["vertex"] = lists
    order = [name.lower() if name in axes else name for name in names]
    layout = {"encoding": encoding, "order": order}
    return Cloud(positions, attributes, elements, comments, layout=layout)


def _parse_header(header: bytes) -> tuple[str, list[str], dict[str, _Element]]:
    encoding, comments, elements = "", [], dict[str, _Element]()
    properties: dict[str, list[str]] = {}
    for line_number, raw in enumerate(header.splitlines(), 1):
        # Bytes that are not UTF-8 are preserved as surrogates.
        line = raw.decode("utf-8-sig", "surrogateescape").strip()
        words = line.split()
        match [word.lower() for word in words]:
            case [] | ["ply"]:
                pass
            case ["format", name, _] if name in _BYTE_ORDERS:
                encoding = name
            case ["comment", *_]:
                comments.append(line[len("comment ") :])
            case ["obj_info", *_]:
                comments.append(line)
            case ["element", name, rows] if _ROW_COUNT.fullmatch(rows) and words[1] not in elements:
                properties = {}
                name = name if name == "vertex" else words[1]
                elements[name] = _Element(int(rows), properties)
            case ["property", *types, _] if (
                elements and words[-1] not in properties and _are_types(types)
            ):
                properties[words[-1]] = [_TYPES[name] for name in types if name != "list"]
            case _:
                raise InputError(
                    f"{quote_value(line)} is not valid here in a PLY header", line=line_number
                )
    if not encoding:
        raise InputError("its header names no format")
    return encoding, comments, elements


def _are_types(words: list[str]) -> bool:
    match words:
        case ["list", length, value]:
            return _TYPES.get(length, "f") not in "fd" and value in _TYPES
        case _:
            return len(words) == 1 and words[0] in _TYPES


def _parse_body(
    data: bytes, start: int, encoding: str, declared: dict[str, _Element]
) -> dict[str, Columns]:
    """Parse each element. ASCII is first converted to binary doubles, so one parser serves both."""
    is_text, elements = encoding == "ascii", {}
    body = np.frombuffer(data, np.uint8)[start:]
    if is_text:
        body = _parse_numbers(data, start).view(np.uint8)
    for name, (row_count, properties) in declared.items():
        codes = [code for types in properties.values() for code in types]
        stored_types = [
            np.dtype(_BYTE_ORDERS[encoding] + ("d" if is_text else code)) for code in codes
        ]
        is_list = [bool(index) for types in properties.values() for index in range(len(types))]
        try:
            parts, body = _parse_rows(body, row_count, stored_types, is_list)
        except (ValueError, OverflowError, struct.error) as error:
            declaration = f"{row_count:,} rows of {quote_value(name)}"
            message = f"is cut short, or damaged: the header declares {declaration}"
            raise InputError(message) from error
        typed = (
            _narrow_to_declared_type(part, code) if is_text else part.astype(code)
            for part, code in zip(parts, codes, strict=True)
        )
        elements[name] = {
            key: ListColumn(next(typed), next(typed)) if len(types) > 1 else next(typed)
            for key, types in properties.items()
        }
    if len(body) and (is_text or body.tobytes().strip()):
        raise InputError("holds more than its header declares")
    return elements


def _parse_numbers(data: bytes, start: int) -> Float64Array:
    text = data[start:].rstrip(b"\x1a \t\r\n")
    try:
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            return np.fromstring(text, sep=" ")
    except (ValueError, DeprecationWarning) as error:
        invalid = re.search(
            rb"(?i)(?<!\S)(?![-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf)(?!\S))\S+", text
        )
        word, offset = (
            (invalid[0].decode(errors="replace"), invalid.start()) if invalid else ("a value", 0)
        )
        line = data.count(b"\n", 0, start + offset) + 1
        raise InputError(f"{quote_value(word)} is not a number", line=line) from error


def _parse_rows(
    body: UInt8Array, row_count: int, types: list[np.dtype], is_list: list[bool]
) -> tuple[list[np.ndarray], UInt8Array]:
    """Return the values of each part of a row, and the bytes after the last row."""
    if not row_count or not types:
        return [np.empty(0, dtype) for dtype in types], body
    # Fast path: in most files, every row has the same list lengths as the first.
    first_counts = _count_values(body, 1, types, is_list)[0]
    record = np.dtype(
        [("", dtype, (count,)) for dtype, count in zip(types, first_counts, strict=True)]
    )
    if row_count * record.itemsize <= len(body):
        table = np.frombuffer(body, record, row_count)
        parts = [table[name].ravel() for name in record.names or ()]
        if all(
            (parts[index - 1] == first_counts[index]).all() for index in np.flatnonzero(is_list)
        ):
            return parts, body[table.nbytes :]
    if not any(is_list):
        raise ValueError
    item_sizes = np.array([dtype.itemsize for dtype in types])
    sizes = _count_values(body, row_count, types, is_list) * item_sizes
    part_ids = _compute_part_ids(sizes)
    element_bytes, rest = body[: len(part_ids)], body[len(part_ids) :]
    return [element_bytes[part_ids == index].view(dtype) for index, dtype in enumerate(types)], rest


def _count_values(
    body: UInt8Array, row_count: int, types: list[np.dtype], is_list: list[bool]
) -> Int64Array:
    """Return the number of values in each part of each row."""
    readers = [struct.Struct(dtype.str[0].replace("|", "=") + dtype.char) for dtype in types]
    counts, offset, previous = [], 0, 0
    for _ in range(row_count):
        for reader, is_list_values in zip(readers, is_list, strict=True):
            count = int(previous) if is_list_values else 1
            if count < 0 or offset + count * reader.size > len(body):
                raise ValueError
            previous = 0 if is_list_values else reader.unpack_from(body.data, offset)[0]
            counts.append(count)
            offset += count * reader.size
    return np.array(counts).reshape(row_count, -1)


def _compute_part_ids(sizes: Int64Array) -> np.ndarray:
    """Return the part of each byte or word, given each part's size in each row."""
    return np.tile(np.arange(sizes.shape[1], dtype=np.uint16), len(sizes)).repeat(sizes.ravel())


def _narrow_to_declared_type(values: Float64Array, code: str) -> np.ndarray:
    """Convert to the declared type, unless the text is more precise, as map coordinates can be."""
    with np.errstate(all="ignore"):
        narrow = values.astype(code)
        changed = np.flatnonzero((narrow != values) & ~(np.isnan(values) & (code in "fd")))
        for digits in range(6, 16) if code == "f" else ():
            exact = values[changed]
            unit = 10 ** (np.floor(np.log10(np.abs(exact))) + 1 - digits)
            printed = np.rint(narrow[changed] / unit) * unit
            changed = changed[~np.isclose(printed, exact, rtol=1e-14, atol=0)]
    return values if len(changed) else narrow


def serialise(cloud: Cloud) -> Serialised:
    order = cloud.layout.get("order", [])
    numeric = {name: convert_to_numeric(values) for name, values in cloud.columns(order).items()}
    vertex: Columns = {name: values for name, values in numeric.items() if values is not None}
    losses = [
        f"the text or long numbers in {quote_value(name)}" for name in numeric.keys() - vertex
    ]
    vertex |= cloud.elements.get("vertex", {})
    vertex = {name: vertex[name] for name in order if name in vertex} | vertex
    elements = {"vertex": vertex} | {
        name: {key: _convert_column(key, column) for key, column in columns.items()}
        for name, columns in cloud.elements.items()
        if name != "vertex"
    }
    encoding = cloud.layout.get("encoding", "binary_little_endian")
    return Serialised(
        _iterate_chunks(elements, cloud.comments, encoding), losses + list_lost_records(cloud)
    )


def _convert_column(key: str, column: np.ndarray | ListColumn) -> np.ndarray | ListColumn:
    """Convert an element's column to PLY's types, which lack NumPy's default 64-bit integers."""
    parts = []
    for part in column if isinstance(column, ListColumn) else [column]:
        if (converted := convert_to_numeric(part)) is None:
            raise InputError(f"a .ply file cannot hold the values of {quote_value(key)}")
        parts.append(converted)
    return ListColumn(*parts) if isinstance(column, ListColumn) else parts[0]


def _iterate_chunks(
    elements: dict[str, Columns], comments: list[str], encoding: str
) -> Iterator[bytes]:
    lines = ["ply", f"format {encoding} 1.0"]
    lines += [line if line.startswith("obj_info ") else f"comment {line}" for line in comments]
    for name, columns in elements.items():
        lines.append(f"element {name} {count_rows(columns)}")
        for key, column in columns.items():
            parts = column if isinstance(column, ListColumn) else [column]
            types = "list " * (len(parts) > 1) + " ".join(_TYPE_NAMES[part.dtype] for part in parts)
            lines.append(f"property {types} {'_'.join(key.split()) or '_'}")
    yield "\n".join([*lines, "end_header\n"]).encode(errors="surrogateescape")
    for columns in elements.values():
        yield from _format_rows(columns, encoding)


def _format_rows(columns: Columns, encoding: str) -> Iterator[bytes]:
    starts = {
        key: compute_offsets(column.lengths)
        for key, column in columns.items()
        if isinstance(column, ListColumn)
    }
    for rows in split_range(count_rows(columns), _CHUNK_ROWS):
        parts, counts = [], []
        for key, column in columns.items():
            parts.append((column.lengths if isinstance(column, ListColumn) else column)[rows])
            counts.append(np.ones(len(parts[-1]), np.int64))
            if isinstance(column, ListColumn):
                parts.append(column.values[starts[key][rows.start] : starts[key][rows.stop]])
                counts.append(column.lengths[rows].astype(np.int64))
        if encoding == "ascii":
            yield _format_text(parts, np.stack(counts, axis=1))
        else:
            yield _format_binary(parts, np.stack(counts, axis=1), _BYTE_ORDERS[encoding])


def _format_text(parts: list[np.ndarray], counts: Int64Array) -> bytes:
    words = _interleave_parts([part.astype(TEXT).astype(object) for part in parts], counts)
    words[counts.sum(axis=1).cumsum() - 1] += "\n"
    return " ".join(words).replace("\n ", "\n").encode()


def _format_binary(parts: list[np.ndarray], counts: Int64Array, order: str) -> bytes:
    ordered = [part.astype(order + part.dtype.char) for part in parts]
    if (counts == 1).all():
        return bytes(np.rec.fromarrays(ordered).tobytes())
    sizes = counts * np.array([part.itemsize for part in parts])
    return _interleave_parts([part.view(np.uint8) for part in ordered], sizes).tobytes()


def _interleave_parts(parts: list[np.ndarray], sizes: Int64Array) -> np.ndarray:
    part_ids = _compute_part_ids(sizes)
    interleaved = np.empty(len(part_ids), parts[0].dtype)
    for index, part in enumerate(parts):
        interleaved[part_ids == index] = part
    return interleaved
