"""The LAS and LAZ formats for LiDAR data, through laspy."""

import io
import re
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from syntagma.compression.codecs.points import laszip
from syntagma.core.errors import InputError, quote_value
from syntagma.core.extras import import_extra
from syntagma.points.cloud import Cloud, Lattice
from syntagma.points.io.conversion_loss import (
    Serialised,
    convert_to_numeric,
    list_lost_comments,
    list_lost_elements,
)
from syntagma.points.io.las_container import LasContainer, compute_statistics

SIGNATURE = b"LASF"

_INTEGER_AXES = ("X", "Y", "Z")
_COLOURS = {"red", "green", "blue"}
# Up to 32 printable characters, but no colon, which a NumPy record cannot pass on.
_EXTRA_NAME = re.compile(r"[ -9;-~]{1,32}")
_MAX_COORDINATE = 2**31 - 1
_EXTRA_BYTES_RECORD = (b"LASF_Spec", 4)


def _import_laspy() -> Any:
    import_extra("lazrs", "las", "A LAS or LAZ file")
    return import_extra("laspy", "las", "A LAS or LAZ file")


def parse_las(data: bytes) -> Cloud:
    with _report_damage():
        container, extent = LasContainer.parse(data)
        header = _parse_header(data)
        if header.global_encoding.waveform_data_packets_internal:
            raise InputError("holds waveforms, so it can only be stored byte for byte")
        if not (np.isfinite([header.scales, header.offsets]).all() and header.scales.all()):
            raise ValueError("its scales must be finite and not 0, and its offsets finite")
        if header.are_points_compressed:
            parameters = container.get_laszip_payload()
            records: Buffer = laszip.decompress_points(data, extent, parameters, header.point_count)
        else:
            records, padding = _split_padding(memoryview(data)[extent], header)
            container = container._replace(padding_after_points=padding)
        point_format = header.point_format
        if not all(point_format.extra_dimension_names):
            raise ValueError("an extra dimension has no name")
        points = _import_laspy().PackedPointRecord(
            np.frombuffer(records, point_format.dtype()), point_format
        )
    container = container.set_compression(None)
    lattice = Lattice(header.offsets.tolist(), header.scales.tolist())
    layout = {
        "header": b"".join(container.serialise(b"")).hex(),
        "records": _describe_records(container, point_format),
        "statistics": compute_statistics(header, points),
    }
    return Cloud(
        lattice.dequantise(np.stack([points[axis] for axis in _INTEGER_AXES], axis=1)),
        {name: np.array(values) for name, values in _iterate_fields(points)},
        lattice=lattice,
        format=".laz" if header.are_points_compressed else ".las",
        layout=layout,
    )


@contextmanager
def _report_damage() -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # laspy and lazrs raise many types.
        raise InputError(f"is cut short, or damaged: {error}") from error


def _parse_header(data: bytes, *, read_evlrs: bool = False) -> Any:
    return _import_laspy().LasHeader.read_from(io.BytesIO(data), read_evlrs)


def _split_padding(point_data: memoryview, header: Any) -> tuple[memoryview, bytes]:
    """Return the declared records, and the bytes after them, which must not be more records."""
    record_size = header.point_format.size
    size = header.point_count * record_size
    padding = bytes(point_data[size:])
    if len(point_data) < size or (len(padding) >= record_size and any(padding)):
        actual_count = len(point_data) // record_size
        raise ValueError(
            f"its header declares {header.point_count:,} points, and it holds {actual_count:,}"
        )
    return point_data[:size], padding


def _iterate_fields(points: Any) -> Iterator[tuple[str, Any]]:
    """Yield a view of each attribute. Extra dimensions are unscaled, one view per component."""
    for name in points.point_format.standard_dimension_names:
        if name not in _INTEGER_AXES:
            yield name, points[name]
    for name in points.point_format.extra_dimension_names:
        values = points.array[name]
        if values.ndim == 1:
            yield name, values
        else:
            yield from ((f"{name}[{index}]", component) for index, component in enumerate(values.T))


def _describe_records(container: LasContainer, point_format: Any) -> list[str]:
    """Describe the header records that no other format can hold."""
    user_ids = {
        record.user_id
        for record in (*container.records, *container.extended_records)
        if (record.user_id, record.record_id) != _EXTRA_BYTES_RECORD
    }
    notes = {
        "the coordinate system": b"LASF_Projection" in user_ids,
        "the header's records": user_ids - {b"LASF_Projection"},
        "the scales of extra attributes": any(
            dimension.is_scaled for dimension in point_format.dimensions
        ),
    }
    return [note for note, applies in notes.items() if applies]


def serialise(cloud: Cloud, suffix: str) -> Serialised:
    laspy = _import_laspy()
    finite = np.isfinite(cloud.positions).all(axis=1)
    losses = list_lost_elements(cloud) + list_lost_comments(cloud)
    losses += [] if finite.all() else ["the rows that are not finite"]
    positions = cloud.positions[finite]
    numeric = {
        name: convert_to_numeric(values[finite]) for name, values in cloud.attributes.items()
    }
    columns = {name: values for name, values in numeric.items() if values is not None}
    if "header" in cloud.layout:
        with _report_damage():
            header = _parse_header(bytes.fromhex(cloud.layout["header"]), read_evlrs=True)
        columns = {name: values[finite] for name, values in cloud.attributes.items()}
    else:
        header = _create_header(columns, cloud.lattice or _choose_finest_lattice(positions))
        columns.setdefault("return_number", np.ones(len(positions), np.uint8))
        columns.setdefault("number_of_returns", np.maximum(columns["return_number"], 1))
    points = laspy.PackedPointRecord.zeros(len(positions), header.point_format)
    lattice = Lattice(header.offsets.tolist(), header.scales.tolist())
    cells = lattice.quantise(positions)
    if not -_MAX_COORDINATE - 1 <= cells.min(initial=0) <= cells.max(initial=0) <= _MAX_COORDINATE:
        raise InputError("the points lie too far apart for the 32 bits of a LAS file")
    if not cloud.lattice and not np.allclose(lattice.dequantise(cells), positions, 1e-14, 0):
        losses.append("the last digits of the coordinates")
    points["X"], points["Y"], points["Z"] = cells.T
    written = [
        name for name, view in _iterate_fields(points) if _fill_field(view, columns.get(name))
    ]
    losses += [
        f"the attribute {quote_value(name)}"
        for name in cloud.attributes
        if name not in written or ("header" not in cloud.layout and numeric[name] is None)
    ]
    # Only a header that is the source file's own, byte for byte, has statistics.
    if "statistics" in cloud.layout:
        return Serialised(_fill_container(cloud.layout, header, points, suffix), losses)
    return Serialised([_write_with_laspy(header, points, suffix)], losses)


def _fill_field(view: Any, values: np.ndarray | None) -> bool:
    """Copy `values` into a field, and return whether it holds them exactly."""
    if values is None:
        return False
    try:
        with np.errstate(invalid="ignore"):
            view[:] = values.astype(np.asarray(view).dtype)
    except OverflowError, ValueError:
        return False
    return np.array_equal(np.asarray(view), values, equal_nan=True)


def _create_header(columns: dict[str, np.ndarray], lattice: Lattice) -> Any:
    laspy = _import_laspy()
    header = laspy.LasHeader(version="1.4", point_format=7 if _COLOURS & set(columns) else 6)
    # Point formats from 6 on require this bit.
    header.global_encoding.wkt = True
    header.offsets = np.array(lattice.origin)
    header.scales = np.array(lattice.step)
    standard_names = {*header.point_format.dimension_names, *header.point_format.dtype().names}
    for name, values in columns.items():
        if name not in standard_names and _EXTRA_NAME.fullmatch(name):
            header.add_extra_dim(laspy.ExtraBytesParams(name, values.dtype))
    for record in header.vlrs.get("ExtraBytesVlr"):
        for descriptor in record.extra_bytes_structs:
            # laspy would declare a minimum and maximum that it takes from the first point alone.
            descriptor.options = 0
    return header


def _choose_finest_lattice(positions: np.ndarray) -> Lattice:
    origin = np.floor(positions.min(axis=0)) if len(positions) else np.zeros(3)
    extent = np.max(positions - origin, initial=1)
    step = 10 ** float(np.ceil(np.log10(extent / _MAX_COORDINATE)))
    return Lattice(origin.tolist(), [step] * 3)


def _fill_container(layout: dict[str, Any], header: Any, points: Any, suffix: str) -> list[bytes]:
    data = bytes.fromhex(layout["header"])
    with _report_damage():
        container, extent = LasContainer.parse(data)
        statistics = compute_statistics(header, points)
        container = container.update_statistics(layout["statistics"], statistics)
    records = points.array.tobytes()
    if suffix == ".las":
        return container._replace(padding_after_points=data[extent]).serialise(records)
    parameters = laszip.create_parameters(
        header.point_format.id, header.point_format.num_extra_bytes
    )
    container = container.set_compression(parameters)
    offset = container.get_point_offset()
    return container.serialise(laszip.compress_points(records, parameters, offset))


def _write_with_laspy(header: Any, points: Any, suffix: str) -> bytes:
    stream = io.BytesIO()
    options = {"do_compress": suffix == ".laz", "closefd": False, "encoding_errors": "ignore"}
    with _import_laspy().LasWriter(stream, header, **options) as writer:
        writer.write_points(points)
        if header.evlrs:
            writer.write_evlrs(header.evlrs)
    return stream.getvalue()
