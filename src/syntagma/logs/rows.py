"""Formats parsed lines: a template's id, then its variables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from syntagma.core.arrays import Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.ragged import split_rows
from syntagma.core.results import ResultTable
from syntagma.logs.parser import NO_TEMPLATE, ParsedBlock

_TAB, _NEWLINE, _SPACE, _ZERO, _UNKNOWN = b"\t\n 0?"
_CONTROL_TO_SPACE = dict.fromkeys(range(_SPACE), _SPACE)
_MAX_ID_DIGITS = 10


@dataclass(frozen=True)
class ParsedRows:
    """The printable result for one block. `texts` has the text of each template."""

    block: ParsedBlock
    texts: Sequence[str]

    def format_lines(self) -> list[str]:
        """Return all rows as one text, which avoids a string per line."""
        block = self.block
        size = len(block.data) + len(block.spans) + _MAX_ID_DIGITS * len(block.ids)
        output = np.empty(size, np.uint8)
        length = _write_rows(block.data, block.ids, block.span_offsets, block.spans, output)
        return [str(output[: length - 1].data, "utf-8")]

    def to_records(self) -> Iterator[dict[str, Any]]:
        return self.tabulate().to_records()

    def tabulate(self) -> ResultTable:
        data, ids = self.block.data.tobytes(), self.block.ids.tolist()
        values = [data[start:end].decode() for start, end in self.block.spans.tolist()]
        return ParsedTable(
            id=[template_id or None for template_id in ids],
            template=[self.texts[template_id - 1] if template_id else None for template_id in ids],
            variables=split_rows(values, self.block.span_offsets),
        )


class ParsedTable(ResultTable):
    """As text, a row has the id and the variables."""

    def format_lines(self) -> Iterator[str]:
        for template_id, variables in zip(self["id"], self["variables"], strict=True):
            cells = (value.translate(_CONTROL_TO_SPACE) for value in variables)
            yield "\t".join([str(template_id or chr(_UNKNOWN)), *cells])


@tight_kernel
def _write_rows(
    data: UInt8Array,
    ids: Int32Array,
    span_offsets: Int64Array,
    spans: Int32Array,
    output: UInt8Array,
) -> int:
    """Write tab-separated rows, with spaces for control characters, and return their length."""
    length = 0
    for line, template_id in enumerate(ids):
        divisor = 1
        while divisor * 10 <= template_id:
            divisor *= 10
        while divisor:
            digit = _ZERO + template_id // divisor % 10
            output[length] = _UNKNOWN if template_id == NO_TEMPLATE else digit
            length += 1
            divisor //= 10
        for span in range(span_offsets[line], span_offsets[line + 1]):
            output[length] = _TAB
            length += 1
            start, span_length = spans[span, 0], spans[span, 1] - spans[span, 0]
            for offset in range(span_length):
                output[np.uint64(length + offset)] = max(data[np.uint64(start + offset)], _SPACE)
            length += span_length
        output[length] = _NEWLINE
        length += 1
    return length
