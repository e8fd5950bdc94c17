"""Records from files and from Python objects."""

from collections.abc import Iterable

from syntagma.compression.interface import MAX_RECORD_BYTES
from syntagma.core.errors import InputError
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.validation import check_not_a_frame, check_not_a_path, flatten_paths

type Record = bytes | bytearray | memoryview | str

_LENGTH_ERROR = "a record exceeds the limit of 1 MiB"


def read(*sources: FilePath | Iterable[FilePath], encoding: EncodingOption = None) -> list[bytes]:
    """Read a record from each line that is not blank, as UTF-8 without its line end.

    Parameters
    ----------
    *sources : str or path-like
        Text files, such as JSON Lines, CSV or logs, or `-` for stdin.
    encoding : str, optional
        The text encoding, such as `cp1252`. By default, it is detected.

    Returns
    -------
    list of bytes
        The records, in order.
    """
    records: list[bytes] = []
    for source in flatten_paths(sources):
        lines = files.read_non_empty_text(source, encoding).encode().splitlines()
        for line_number, line in enumerate(lines, 1):
            if len(line) > MAX_RECORD_BYTES:
                raise InputError(
                    _LENGTH_ERROR, file=files.get_source_name(source), line=line_number
                )
        records += filter(bytes.strip, lines)
    return records


def convert_record(record: Record) -> bytes:
    """Return `record` as bytes, after checking its type and length."""
    if isinstance(record, str):
        record = record.encode(errors="surrogatepass")
    elif not isinstance(record, bytes | bytearray | memoryview):
        raise InputError(f"a record must be bytes or a string, not {type(record).__name__}")
    if len(data := bytes(record)) > MAX_RECORD_BYTES:
        raise InputError(_LENGTH_ERROR)
    return data


def convert_records(records: Iterable[Record]) -> list[bytes]:
    check_not_a_path(records, "records")
    check_not_a_frame(records)
    if isinstance(records, str | bytes | bytearray | memoryview):
        raise InputError("`records` must be a list of records, not one record")
    return list(map(convert_record, records))
