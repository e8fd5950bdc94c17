"""Streams raw logs as blocks of whole lines."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from syntagma.core.errors import InputError, emit_warning, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.paths import COMPRESSION_SUFFIXES
from syntagma.core.io.provenance import trace_reader
from syntagma.core.parallel import map_blocks
from syntagma.core.validation import check_not_a_frame, check_not_a_path, flatten_paths

type LogData = Log | str | Iterable[str]

MAX_LINE_LENGTH = 1 << 20

_BLOCK_LENGTH = 1 << 19
_BLOCKS_PER_SHARD = 8
_COLOUR_PATTERN = re.compile(r"\x1b\[[\d;]{0,20}m")
# `app.log.2` is older than `app.log.1`; `app.log-20240131` and `app.2024-01-31.log` sort by date.
_ROTATION_PATTERN = re.compile(r"[-._](\d{4}-?\d\d-?\d\d[-._T\d]*?)(?=\.\D|$)|\.(\d+)(?=\.log$|$)")


@dataclass(frozen=True, eq=False)
class LogFile:
    """A file that is streamed from `path` on each pass, unless `text` has its contents."""

    name: str
    path: FilePath | None = None
    encoding: str | None = None
    text: str | None = None

    def iterate_blocks(self) -> Iterator[str]:
        if self.path is not None:
            return join_lines(files.read_text_blocks(self.path, self.encoding), self.name)
        text = self.text or ""
        starts = range(0, len(text), _BLOCK_LENGTH)
        return join_lines((text[start : start + _BLOCK_LENGTH] for start in starts), self.name)

    def buffer_stream(self) -> Self:
        """Return a file that allows several passes, by reading a pipe into memory."""
        if self.path is None or files.is_regular_file(self.path):
            return self
        return replace(self, path=None, text=files.read_text(self.path, self.encoding))


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """The files of a raw log, as returned by `read`. Iterating over it gives their lines."""

    files: Sequence[LogFile]

    @property
    def name(self) -> str:
        return " + ".join(file.name for file in self.files[:3]) + " + …" * (len(self.files) > 3)

    def iterate_blocks(self) -> Iterator[str]:
        """Yield blocks of whole lines, each of which ends with a newline."""
        for file in self.files:
            yield from file.iterate_blocks()

    def __iter__(self) -> Iterator[str]:
        for block in self.iterate_blocks():
            yield from split_lines(block)

    def __repr__(self) -> str:
        return f"<log {self.name}>"


@trace_reader
def read(*sources: FilePath | Iterable[FilePath], encoding: EncodingOption = None) -> Log:
    """Open raw logs, as text or JSON Lines. Their lines are streamed when they are used.

    Parameters
    ----------
    *sources : path or iterable of paths
        The files, which may be compressed; "-" is stdin. A directory stands for its files, with
        rotated ones from oldest to newest.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Log
        The files, in order.
    """
    paths = []
    for source in flatten_paths(sources):
        if source != files.STANDARD_STREAM and not Path(source).exists():
            raise InputError("No such file or directory", file=files.get_source_name(source))
        paths += sorted(files.list_files(source), key=compute_rotation_key)
    return Log([LogFile(files.get_source_name(path), path, encoding) for path in paths])


def follow_blocks(source: FilePath, encoding: str | None) -> Iterator[str]:
    """Yield blocks of whole lines as soon as they arrive."""
    return join_lines(files.read_arriving_text(source, encoding), files.get_source_name(source))


def convert_to_log(data: LogData) -> Log:
    """Convert the text of a log, or its lines."""
    check_not_a_path(data, "logs")
    check_not_a_frame(data)
    if isinstance(data, Log):
        return data
    if isinstance(data, str):
        text = data.replace("\r\n", "\n")
    else:
        lines = list(data) if isinstance(data, Iterable) else [data]
        for line in lines:
            if not isinstance(line, str):
                raise InputError(f"a line of a log must be text, not {quote_value(repr(line))}")
        text = "".join(line.rstrip("\r\n").replace("\n", " ") + "\n" for line in lines)
    return Log([LogFile("the log", text=text)])


def compute_rotation_key(path: FilePath) -> tuple[str, bool, str, int]:
    """Return a key that sorts the rotated files of each log from oldest to newest."""
    file = Path(path)
    name = file.stem if file.suffix in COMPRESSION_SUFFIXES else file.name
    if not (match := _ROTATION_PATTERN.search(name)):
        return str(file.parent / name), True, "", 0
    base_name = name[: match.start()] + name[match.end() :]
    return str(file.parent / base_name), False, match[1] or "", -int(match[2] or 0)


def map_log_blocks[Block, Result](
    function: Callable[[Block], Result], blocks: Iterable[Block], executor: Executor | None
) -> Iterator[Result]:
    """Run `map_blocks` with shards of several blocks, as one takes only milliseconds."""
    return map_blocks(function, blocks, executor, blocks_per_shard=_BLOCKS_PER_SHARD)


def split_lines(block: str) -> list[str]:
    return block.split("\n")[:-1]


def join_lines(chunks: Iterable[str], name: str) -> Iterator[str]:
    """Regroup `chunks` into blocks of whole lines."""
    pending = ""
    for chunk in chunks:
        first_end, last_end = chunk.find("\n"), chunk.rfind("\n") + 1
        if len(pending) <= MAX_LINE_LENGTH:
            pending += chunk[:first_end] if last_end else chunk
        if last_end:
            yield _finish_block(pending, chunk[first_end:last_end], name)
            pending = chunk[last_end:]
    if pending:
        yield _finish_block(pending, "\n", name)


def _finish_block(first_line: str, remainder: str, name: str) -> str:
    if len(first_line) > MAX_LINE_LENGTH:
        message = f"a line was truncated to the limit of {MAX_LINE_LENGTH:,} characters"
        emit_warning(message, file=name)
    return remove_formatting(first_line[:MAX_LINE_LENGTH] + remainder)


def remove_formatting(text: str) -> str:
    """Remove terminal colours, and replace no-break spaces."""
    text = _COLOUR_PATTERN.sub("", text) if "\x1b" in text else text
    return text.replace("\xa0", " ")
