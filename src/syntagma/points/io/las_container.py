"""The bytes of a LAS file around its points. laspy's writer would recompute or drop some.

Offsets are those of the public header block in the ASPRS LAS specification.
"""

import struct
from typing import Any, NamedTuple, Self

import numpy as np

_VERSION_MINOR, _HEADER_SIZE, _POINT_OFFSET, _POINT_FORMAT = 25, 94, 96, 104
_LEGACY_COUNT, _LEGACY_RETURN_COUNTS, _BOUNDS = 107, 111, 179
_EXTENDED_OFFSET, _COUNT, _RETURN_COUNTS, _TIME_RANGE = 235, 247, 255, 375
_COMPRESSION_BITS = 0xC0
_LASZIP_USER_ID, _LASZIP_RECORD_ID = b"laszip encoded", 22204
# These describe the compressed bytes, which are written anew.
_TRANSIENT_USER_IDS = (_LASZIP_USER_ID, b"copc")
# Reserved bytes, user id, record id, payload size and description.
_RECORD_HEADER, _EXTENDED_RECORD_HEADER = struct.Struct("<H16sHH32s"), struct.Struct("<H16sHQ32s")


class Record(NamedTuple):
    """A variable-length record. `contents` includes its header."""

    user_id: bytes
    record_id: int
    contents: bytes


class LasContainer(NamedTuple):
    """Everything in a LAS file but the points, in file order."""

    header: bytes
    records: list[Record]
    padding_before_points: bytes
    padding_after_points: bytes
    extended_records: list[Record]
    trailer: bytes

    @classmethod
    def parse(cls, data: bytes) -> tuple[Self, slice]:
        """Return the container and the extent of the points, which includes any padding."""
        header_size, start, record_count = struct.unpack_from("<HII", data, _HEADER_SIZE)
        records, records_end = _parse_records(data, header_size, record_count, _RECORD_HEADER)
        end, extended_count = 0, 0
        if data[_VERSION_MINOR] >= 4:
            end, extended_count = struct.unpack_from("<QI", data, _EXTENDED_OFFSET)
        end = end if extended_count else len(data)
        extended, extended_end = _parse_records(data, end, extended_count, _EXTENDED_RECORD_HEADER)
        if not records_end <= start <= end:
            raise ValueError(f"its points cannot start at byte {start:,}")
        padding, trailer = data[records_end:start], data[extended_end:]
        return cls(data[:header_size], records, padding, b"", extended, trailer), slice(start, end)

    def get_laszip_payload(self) -> bytes:
        for record in self.records:
            if record.user_id == _LASZIP_USER_ID:
                return record.contents[_RECORD_HEADER.size :]
        raise ValueError("it has compressed points and no LASzip record")

    def set_compression(self, laszip_payload: bytes | None) -> Self:
        """Return a copy that declares these LASzip parameters, or else uncompressed points."""
        header = bytearray(self.header)
        header[_POINT_FORMAT] &= ~_COMPRESSION_BITS
        records, extended = (
            [record for record in group if record.user_id not in _TRANSIENT_USER_IDS]
            for group in (self.records, self.extended_records)
        )
        if laszip_payload:
            header[_POINT_FORMAT] |= 0x80
            identity = _LASZIP_USER_ID, _LASZIP_RECORD_ID
            prefix = _RECORD_HEADER.pack(0, *identity, len(laszip_payload), b"")
            records.append(Record(*identity, prefix + laszip_payload))
        if self.extended_records and not extended:
            struct.pack_into("<QI", header, _EXTENDED_OFFSET, 0, 0)
        return self._replace(header=bytes(header), records=records, extended_records=extended)

    def update_statistics(self, previous: dict[str, str], current: dict[str, str]) -> Self:
        """Rewrite only the header fields that differ in two results of `compute_statistics`."""
        header = bytearray(self.header)
        for offset, value in current.items():
            if value != previous[offset]:
                header[int(offset) : int(offset) + len(value) // 2] = bytes.fromhex(value)
        return self._replace(header=bytes(header))

    def get_point_offset(self) -> int:
        record_bytes = sum(len(record.contents) for record in self.records)
        return len(self.header) + record_bytes + len(self.padding_before_points)

    def serialise(self, point_data: bytes) -> list[bytes]:
        header, start = bytearray(self.header), self.get_point_offset()
        struct.pack_into("<II", header, _POINT_OFFSET, start, len(self.records))
        if self.extended_records:
            end = start + len(point_data) + len(self.padding_after_points)
            struct.pack_into("<QI", header, _EXTENDED_OFFSET, end, len(self.extended_records))
        return [
            bytes(header),
            *(record.contents for record in self.records),
            self.padding_before_points,
            point_data,
            self.padding_after_points,
            *(record.contents for record in self.extended_records),
            self.trailer,
        ]


def _parse_records(
    data: bytes, offset: int, record_count: int, record_header: struct.Struct
) -> tuple[list[Record], int]:
    """Return the records that start at `offset`, and the offset after them."""
    records = []
    for _ in range(record_count):
        _, user_id, record_id, size, _ = record_header.unpack_from(data, offset)
        start, offset = offset, offset + record_header.size + size
        if offset > len(data):
            raise ValueError("its last record is truncated")
        records.append(Record(user_id.partition(b"\0")[0], record_id, data[start:offset]))
    return records, offset


def compute_statistics(header: Any, points: Any) -> dict[str, str]:
    """Return the header fields that summarise laspy's `points`, as hexadecimal by offset."""
    return_counts = np.bincount(np.asarray(points["return_number"]), minlength=16)[1:]
    fields = {}
    if header.version.minor < 4 or points.point_format.id < 6:
        fields[_LEGACY_COUNT] = struct.pack("<I", len(points))
        fields[_LEGACY_RETURN_COUNTS] = return_counts[:5].astype("<u4").tobytes()
    for index, axis in enumerate("XYZ"):
        coordinates = points[axis] * header.scales[index] + header.offsets[index]
        fields[_BOUNDS + 16 * index] = _pack_range(coordinates)
    if header.version.minor >= 4:
        fields[_COUNT] = struct.pack("<Q", len(points))
        fields[_RETURN_COUNTS] = return_counts.astype("<u8").tobytes()
    if header.version.minor >= 5 and "gps_time" in points.array.dtype.names:
        fields[_TIME_RANGE] = _pack_range(points["gps_time"])
    return {str(offset): value.hex() for offset, value in fields.items()}


def _pack_range(values: np.ndarray) -> bytes:
    return struct.pack("<2d", *((values.max(), values.min()) if len(values) else (0, 0)))
