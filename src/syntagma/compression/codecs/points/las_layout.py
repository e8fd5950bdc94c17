"""The fields of a LAS point record, as in the ASPRS specification, in coding order."""

from typing import NamedTuple

# The standard record size of each point format. Any further bytes are extra attributes.
STANDARD_SIZES = (20, 28, 26, 34, 57, 63, 30, 36, 38, 59, 67)
FIRST_EXTENDED_FORMAT = 6
MAX_RECORD_SIZE = 256

# Every format has these columns, with width 0 if it lacks the field. All other fields follow.
RETURNS, TIME, CLASS, Z, X, Y, INTENSITY, RED, GREEN, BLUE = range(10)

_COLOUR_OFFSETS = {2: 20, 3: 28, 5: 28, 7: 30, 8: 30, 10: 30}
_WAVEFORM_OFFSETS = {4: 28, 5: 34, 9: 30, 10: 38}
# Descriptor, both halves of the data offset, packet size, and four floats.
_WAVEFORM_FIELDS = [(0, 1), *((offset, 4) for offset in range(1, 29, 4))]


class Field(NamedTuple):
    offset: int
    width: int


class RecordLayout(NamedTuple):
    point_format: int
    record_size: int

    def is_supported(self) -> bool:
        return (
            self.point_format < len(STANDARD_SIZES)
            and STANDARD_SIZES[self.point_format] <= self.record_size <= MAX_RECORD_SIZE
        )

    def list_fields(self) -> list[Field]:
        """Return fields that cover each byte of a record once."""
        point_format = self.point_format
        if point_format >= FIRST_EXTENDED_FORMAT:
            time, classification = (22, 8), (16, 1)
            others = [(15, 1), (17, 1), (18, 2), (20, 2)]
        else:
            time, classification = (20, 0 if point_format in (0, 2) else 8), (15, 1)
            others = [(16, 1), (17, 1), (18, 2)]
        if point_format in (8, 10):
            others.append((36, 2))
        if start := _WAVEFORM_OFFSETS.get(point_format):
            others += [(start + offset, width) for offset, width in _WAVEFORM_FIELDS]
        others += [(offset, 1) for offset in range(STANDARD_SIZES[point_format], self.record_size)]
        start = _COLOUR_OFFSETS.get(point_format, 0)
        colours = [(start + 2 * channel, 2 if start else 0) for channel in range(3)]
        fields = [(14, 1), time, classification, (8, 4), (0, 4), (4, 4), (12, 2), *colours, *others]
        return [Field(*field) for field in fields]
