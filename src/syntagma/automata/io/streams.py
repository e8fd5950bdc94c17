"""Reads a stream of log lines, events or traces in blocks, as they arrive."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from syntagma.automata.io import raw_logs, readers
from syntagma.automata.options import MachineReadOptions
from syntagma.automata.reader_config import ReaderConfig
from syntagma.automata.traces import Traces
from syntagma.core.errors import InputError
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.logs.io.readers import Log, LogFile, follow_blocks


class StreamBlock(NamedTuple):
    """The first `prefix_count` of `lines` repeat the start of the stream, and have no new events.

    Adding `line_shift` converts a line number of `traces` to one of the stream.
    """

    traces: Traces
    lines: list[str]
    prefix_count: int
    line_shift: int


def read_stream(
    source: FilePath, options: MachineReadOptions, config: ReaderConfig
) -> Iterator[StreamBlock]:
    """Yield the traces of each block, in which a case has only the events of that block."""
    name = files.get_source_name(source)
    # A table's header and first record precede each block, so that all are read in one way.
    prefix, pending, line_count = "", "", 0
    for block in follow_blocks(source, options.get("encoding")):
        text, prefix_count = prefix + pending + block, prefix.count("\n")
        line_shift = line_count - prefix_count
        try:
            traces = None if text.isspace() else _parse_block(text, name, options, config)
        except InputError as error:
            if line_count or len(text.strip().split("\n")) > 1:
                line = error.line and error.line + line_shift
                raise InputError(error.message, file=name, line=line) from error
            traces = None  # Only a header has arrived.
        if traces is None:
            pending += block
            continue
        lines = text.split("\n")[:-1]
        if traces.sources is None and traces.line_numbers is not None:
            traces = replace(traces, line_numbers=traces.line_numbers + line_shift)
        yield StreamBlock(traces, lines, prefix_count, line_shift)
        if not line_count and traces.sources and not config.templates:
            prefix = "\n".join(lines[: traces.sources.line_numbers.min()]) + "\n"
        pending, line_count = "", len(lines) + line_shift
    if pending.strip():
        _parse_block(pending, name, options, config)  # Raises the deferred error.


def _parse_block(text: str, name: str, options: MachineReadOptions, config: ReaderConfig) -> Traces:
    if config.templates is None:
        return readers.parse_text(text, name, options, config)
    key = raw_logs.convert_case_option(options.get("case")) or config.session_key
    log = Log([LogFile(name, text=text)])
    return raw_logs.group_records(log, replace(config, session_key=key))[0]
