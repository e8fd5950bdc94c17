"""Decoding bytes as text, in a given encoding or the one that chardet detects."""

import codecs
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Annotated

from syntagma.core.errors import BinaryFileError, InputError, emit_warning, quote_value
from syntagma.core.io.paths import get_suffix

EncodingOption = Annotated[str | None, "The text encoding, such as cp1252.  [default: detected]"]

_BINARY_TABLE_SUFFIXES = {".xlsx", ".xls", ".ods", ".parquet"}
# Short Western text is misdetected as these. The other ISO encodings are common in XML.
_RARE_ENCODINGS = ["johab", *(f"iso8859-{part}" for part in (3, 4, 10, 13, 14, 16))]
# Binary formats have a NUL within their first bytes.
_HEADER_LENGTH = 256
# These bytes are never part of a multi-byte character.
_CELL_SEPARATOR = re.compile(rb"[\n\t,;]")
_ID_OR_NUMBER = re.compile(rb"(?=.*\d)[\w :./+-]*+")


def decode_blocks(blocks: Iterable[bytes], source_name: str, encoding: str | None) -> Iterator[str]:
    """Decode consecutive blocks of one file, with universal newlines."""
    newline_decoder = io.IncrementalNewlineDecoder(None, translate=True)
    codec, decoder = encoding, None
    is_ascii_so_far, line = True, 1
    for block, next_block in itertools.pairwise(itertools.chain(blocks, [b""])):
        is_first, is_final = decoder is None, not next_block
        # ASCII fits most encodings, so detection is repeated at the first non-ASCII block.
        is_undecided = not encoding and is_ascii_so_far and not _is_unicode(codec)
        if decoder is None or codec is None or (is_undecided and not block.isascii()):
            # A multi-byte character may continue in the next block.
            sample = block if block.isascii() else block + next_block
            codec = encoding or _detect_encoding(sample, source_name)
            decoder = create_decoder(codec)
        try:
            text = newline_decoder.decode(decoder.decode(block, is_final), is_final)
        except UnicodeError as error:
            if is_first and not _is_wide(codec) and b"\0" in block[:_HEADER_LENGTH]:
                raise _create_binary_error(source_name) from error
            raise _create_decode_error(error, codec, source_name, line) from error
        if is_first and encoding and "\0" in text[:_HEADER_LENGTH]:
            raise _create_binary_error(source_name)
        if is_undecided and not _is_unicode(codec) and not text.isascii():
            message = f"is not UTF-8, and was read as {codec}; if that is wrong, pass `encoding`"
            emit_warning(message, file=source_name)
        is_ascii_so_far &= text.isascii()
        line += 0 if is_final else text.count("\n")
        # Concatenated files each contribute a byte-order mark.
        yield (text.removeprefix("\ufeff") if is_first else text).replace("\n\ufeff", "\n")


def is_mostly_utf8(data: bytes) -> bool:
    """Return whether `data` has multi-byte UTF-8 characters, and no fewer than invalid bytes."""
    valid_text = data.decode(errors="ignore")
    multibyte_count = len(valid_text) - len(valid_text.encode("ascii", "ignore"))
    return multibyte_count >= max(1, len(data) - len(valid_text.encode()))


def _detect_encoding(data: bytes, source_name: str) -> str:
    import chardet

    if not data.isascii() and b"\0" not in data:
        # Damaged UTF-8 must fail at its invalid byte; any other codec would garble all of it.
        if is_mostly_utf8(data):
            return "utf-8"
        # Ids and repeated values, of which logs consist, mislead chardet's statistics.
        cells = dict.fromkeys(_CELL_SEPARATOR.split(data))
        data = b" ".join(itertools.filterfalse(_ID_OR_NUMBER.fullmatch, cells)) + b" "
    encoding = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        exclude_encodings=_RARE_ENCODINGS,
        prefer_superset=True,
        max_bytes=len(data) + 1,
        no_match_encoding=None,
    )["encoding"]
    if encoding is None and (b"\0" in data or not data.isascii()):
        raise _create_binary_error(source_name)
    # ASCII is reported as this superset, which decodes ten times as slowly.
    is_ascii = encoding == "Windows-1252" and data.isascii()
    return "ascii" if encoding is None or is_ascii else encoding


def _is_unicode(encoding: str | None) -> bool:
    return encoding is not None and encoding.lower().startswith("utf")


def _is_wide(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith(("utf-16", "utf-32"))


def create_decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)  # Unlike `codecs.lookup`, this rejects codecs such as base64.
    except LookupError, ValueError:
        message = f"`encoding` must be a text encoding such as cp1252, not {quote_value(encoding)}"
        raise InputError(message) from None
    return codecs.getincrementaldecoder(encoding)()


def _create_binary_error(source_name: str) -> BinaryFileError:
    hint = "; save it as CSV" if get_suffix(source_name) in _BINARY_TABLE_SUFFIXES else ""
    return BinaryFileError(f"is binary, not text{hint}", file=source_name)


def _create_decode_error(error: UnicodeError, codec: str, name: str, line: int) -> InputError:
    """Describe `error`, which occurred in a block that starts at `line`."""
    detail = str(error)
    if isinstance(error, UnicodeDecodeError):
        prefix = error.object[: error.start].decode(error.encoding, "ignore")
        line += prefix.count("\n") + prefix.count("\r") - prefix.count("\r\n")
        detail = f"byte 0x{error.object[error.start]:02X}: {error.reason}"
    message = f"is truncated or not {codec} text ({detail}); correct it, or pass `encoding`"
    return InputError(message, file=name, line=line)
