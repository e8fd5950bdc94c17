"""Reading files, with decompression and decoding. The areas do all file I/O through here."""

import io
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from syntagma.core.errors import InputError
from syntagma.core.io.decoding import EncodingOption, create_decoder, decode_blocks
from syntagma.core.io.output import check_output, compress_by_suffix, open_output, write_file
from syntagma.core.io.paths import (
    STANDARD_STREAM,
    FilePath,
    find_unused_path,
    get_source_name,
    get_suffix,
    list_files,
    walk_directory,
)
from syntagma.core.io.permissions import record_input

__all__ = [
    "MAX_FILE_BYTES",
    "STANDARD_STREAM",
    "EncodingOption",
    "FilePath",
    "check_output",
    "compress_by_suffix",
    "decode_text",
    "find_unused_path",
    "get_source_name",
    "get_suffix",
    "is_regular_file",
    "list_files",
    "open_output",
    "read_arriving_text",
    "read_blocks",
    "read_bytes",
    "read_non_empty_text",
    "read_text",
    "read_text_blocks",
    "record_input",
    "walk_directory",
    "write_file",
]

MAX_FILE_BYTES = 2**31 - 1

_TEXT_BLOCK_BYTES = 1 << 19


def read_blocks(source: FilePath, block_size: int = 1 << 22) -> Iterator[bytes]:
    """Yield the decompressed contents of a file or stdin in blocks."""
    from xopen import xopen

    try:
        file = sys.stdin.buffer if source == STANDARD_STREAM else source
        with xopen(file, "rb", threads=0) as stream:
            record_input(file)
            while block := stream.read(block_size):
                yield block
    except Exception as error:  # Each decompressor has its own exception types.
        message = getattr(error, "strerror", None) or f"the compressed data is damaged ({error})"
        raise InputError(message, file=get_source_name(source)) from error


def read_bytes(source: FilePath) -> bytes:
    """Return the decompressed contents of a file or stdin."""
    blocks, byte_count = [], 0
    for block in read_blocks(source):
        blocks.append(block)
        byte_count += len(block)
        if byte_count > MAX_FILE_BYTES:
            raise InputError(
                "exceeds the limit of 2 GiB, decompressed", file=get_source_name(source)
            )
    return b"".join(blocks)


def decode_text(data: bytes, source_name: str, encoding: str | None = None) -> str:
    """Decode `data` with universal newlines. The default `encoding` is the detected one."""
    return "".join(decode_blocks([data], source_name, encoding))


def read_text(source: FilePath, encoding: str | None = None) -> str:
    """Return the text of a file or stdin."""
    return decode_text(read_bytes(source), get_source_name(source), encoding)


def read_non_empty_text(source: FilePath, encoding: str | None = None) -> str:
    """Return the text of a file or stdin, which must contain more than whitespace."""
    text = read_text(source, encoding)
    if not text or text.isspace():
        raise InputError("is empty", file=get_source_name(source))
    return text


def is_regular_file(source: FilePath) -> bool:
    """Return whether `source` can be read more than once, unlike stdin or a pipe."""
    return source != STANDARD_STREAM and Path(source).is_file()


def read_arriving_text(source: FilePath, encoding: str | None = None) -> Iterator[str]:
    """Yield the text of a pipe as it arrives: UTF-8 by default, with invalid bytes replaced."""
    if is_regular_file(source):
        yield from read_text_blocks(source, encoding)
        return
    byte_decoder = create_decoder(encoding or "utf-8-sig")
    byte_decoder.errors = "replace"
    decoder = io.IncrementalNewlineDecoder(byte_decoder, translate=True)
    try:
        is_stdin = source == STANDARD_STREAM
        with nullcontext(sys.stdin.buffer) if is_stdin else Path(source).open("rb") as stream:
            assert isinstance(stream, io.BufferedIOBase)
            while block := stream.read1(_TEXT_BLOCK_BYTES):
                yield decoder.decode(block)
    except OSError as error:
        raise InputError(str(error.strerror), file=get_source_name(source)) from error
    yield decoder.decode(b"", final=True)


def read_text_blocks(source: FilePath, encoding: str | None = None) -> Iterator[str]:
    """Stream the text of a file or stdin of any size. A block may end inside a line."""
    blocks = read_blocks(source, _TEXT_BLOCK_BYTES)
    return decode_blocks(blocks, get_source_name(source), encoding)
