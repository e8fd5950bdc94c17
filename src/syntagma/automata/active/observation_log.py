"""A file of observed traces in JSON Lines, which grows by one line at each reset."""

import json
import re
from pathlib import Path

from syntagma.automata.active.systems import IOTrace
from syntagma.automata.io.readers import convert_to_traces, parse_text
from syntagma.automata.reader_config import ReaderConfig
from syntagma.automata.traces import TraceData
from syntagma.core.errors import InputError
from syntagma.core.io import files, output
from syntagma.core.io.files import FilePath
from syntagma.core.ragged import split_rows

_START_PATTERN = re.compile(rb'\s*\{ *"(in|out)puts" *: *\[')


def open_log(path: FilePath) -> list[IOTrace]:
    """Create the file or return its traces. Any other file is refused, since it is appended to."""
    files.check_output(path)
    if output.is_stream(path):
        raise InputError("`observations` must be a regular file", file=str(path))
    if not (header := output.read_existing_header(path)):
        with output.convert_write_errors(path):
            Path(path).touch()
        return []
    if not _START_PATTERN.match(header):
        message = "is not a file of `observations`; other traces are given as data"
        raise InputError(message, file=str(path))
    contents, name = _drop_partial_line(files.read_bytes(path)), str(path)
    text, traces = files.decode_text(contents, name, "utf-8"), []
    if text.strip():
        traces = convert_to_io_traces(parse_text(text, name, {"format": "json"}, ReaderConfig()))
    # The file is modified only once it is known to be valid.
    with output.convert_write_errors(path), Path(path).open("ab") as stream:
        stream.truncate(len(contents))
        if contents and not contents.endswith(b"\n"):
            stream.write(b"\n")
    return traces


def append_trace(path: FilePath, trace: IOTrace) -> None:
    with output.convert_write_errors(path), Path(path).open("a", encoding="ascii") as stream:
        stream.write(format_trace(trace))


def format_trace(trace: IOTrace) -> str:
    record = {"inputs": [pair[0] for pair in trace], "outputs": [pair[1] for pair in trace]}
    return json.dumps(record) + "\n"


def convert_to_io_traces(data: TraceData) -> list[IOTrace]:
    traces = convert_to_traces(data, None).split_io_tokens()
    outputs = traces.require_outputs()
    pairs = list(zip(traces.inputs.symbols.tolist(), outputs.tolist(), strict=True))
    return split_rows(pairs, traces.inputs.offsets)


def _drop_partial_line(contents: bytes) -> bytes:
    """Drop a last line that a full disk or a power failure cut short."""
    last_line = contents[max(contents.rfind(b"\n"), contents.rfind(b"\r")) + 1 :]
    try:
        json.loads(last_line)
    except ValueError, RecursionError:
        return contents.removesuffix(last_line)
    return contents
