"""Reading the input alphabet of a live system."""

import re

from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.core.io.sequence_files import unquote_symbol

# `#` and `#1` are inputs, as on a keypad.
_COMMENT_PATTERN = re.compile(r"#+\s")


def read_alphabet(path: FilePath, encoding: str | None = None) -> list[str]:
    """Read one input a line, without comments. Double quotes protect any other text."""
    stripped = map(str.strip, files.read_non_empty_text(path, encoding).split("\n"))
    lines = [line for line in stripped if line and not _COMMENT_PATTERN.match(line)]
    if len(lines) == 1 and unquote_symbol(lines[0]) == lines[0] and re.search(r"[\s,;]", lines[0]):
        raise InputError(
            f"{quote_value(lines[0])} may be several inputs; put each on its own line, or put the "
            "only one in double quotes",
            file=files.get_source_name(path),
        )
    return list(map(unquote_symbol, lines))
