"""Where the message is in a log's lines: after a header, or in a field of a JSON object."""

from typing import NamedTuple, Self

from syntagma.logs.algorithms.header import detect_header
from syntagma.logs.algorithms.scanner import ScannedLines, scan_lines
from syntagma.logs.io import json_lines
from syntagma.logs.io.readers import remove_formatting, split_lines


class Layout(NamedTuple):
    """`header` has the type of each field before the message."""

    header: tuple[int, ...]
    message_key: str | None

    @classmethod
    def detect(cls, block: str) -> Self:
        message_key = json_lines.detect_message_key(split_lines(block))
        return cls(detect_header(split_lines(_extract_messages(block, message_key))), message_key)

    def scan_block(self, block: str) -> ScannedLines:
        messages = _extract_messages(block, self.message_key)
        return scan_lines(messages.encode(errors="replace"), self.header)


def _extract_messages(block: str, key: str | None) -> str:
    if key is None:
        return block
    messages = [json_lines.extract_message(line, key) + "\n" for line in split_lines(block)]
    return remove_formatting("".join(messages))
