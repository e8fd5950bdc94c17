"""Learning a record compressor."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated

from syntagma.compression import tokeniser
from syntagma.core.errors import InputError
from syntagma.core.progress import Progress
from syntagma.records.algorithms.assembly import assemble_parameters
from syntagma.records.algorithms.items import OTHER_FIELD, START_FIELD
from syntagma.records.algorithms.samples import Samples
from syntagma.records.algorithms.training import compute_min_item_count, fit_slot
from syntagma.records.io.readers import Record, convert_records
from syntagma.records.model import Compressor
from syntagma.records.report import Statistics

MIN_RECORD_COUNT = 10
_MAX_SAMPLE_BYTES = 1 << 23
_SYNTAX_SAMPLE_SIZE = 200
_MIN_CELL_COUNT = 3
_NAME_PATTERN = re.compile(r"\w[\w.\- ]*")
_MAX_NAME_LENGTH = 40


def learn(
    records: Iterable[Record],
    *,
    check: Annotated[bool, "End each payload with a check byte."] = True,
    seed: Annotated[int, "Accepted as for every kind; learning is not random."] = 0,
) -> Compressor:
    """Learn a frozen model that compresses each record on its own.

    Parameters
    ----------
    records : iterable of bytes or str
        At least 10 samples, oldest first. Above 8 MiB, evenly spaced ones are used.
    check : bool, default=True
        End each payload with a byte that detects damage or a different model.
    seed : int, default=0
        Has no effect, because learning is deterministic.

    Returns
    -------
    Compressor
    """
    data = convert_records(records)
    if len(data) < MIN_RECORD_COUNT:
        raise InputError(f"learning needs at least {MIN_RECORD_COUNT} records, not {len(data)}")
    data = data[:: (sum(map(len, data)) + len(data)) // _MAX_SAMPLE_BYTES + 1]
    syntax = _choose_syntax(data[:: len(data) // _SYNTAX_SAMPLE_SIZE + 1])
    samples = Samples(data, syntax)
    min_item_count = compute_min_item_count(samples)
    fits = []
    with Progress("Learning", len(samples.occurrences)) as progress:
        for slot in range(len(samples.occurrences)):
            fits.append(fit_slot(samples, min_item_count, slot))
            progress.advance(1)
    statistics = Statistics(
        len(data),
        sum(map(len, data)) / len(data),
        [_describe_field(samples, field) for field in range(len(fits) // 2)],
        [round(fit.bit_count / samples.validation_count, 3) for fit in fits],
        [round(fit.new_fraction, 4) for fit in fits],
    )
    return Compressor(syntax, assemble_parameters(samples, fits, check), statistics)


def _choose_syntax(records: Sequence[bytes]) -> int:
    syntax = tokeniser.detect_syntax(records)
    text = b"".join(records)
    # A log line may have a fixed number of delimiters in its header.
    is_log = text.count(syntax) < min(_MIN_CELL_COUNT * len(records) + 1, text.count(b" ") / 2)
    return tokeniser.LOG if is_log and syntax != tokeniser.JSON else syntax


def _describe_field(samples: Samples, field: int) -> str:
    """Name a field by the last words before its first value, and its distance from them."""
    if field in (START_FIELD, OTHER_FIELD):
        return "(start)" if field == START_FIELD else "(rare fields)"
    index, distance = int(samples.occurrences[2 * field + 1][0]) - 1, 1
    while not (words := _NAME_PATTERN.findall(samples.get_bytes(index).decode(errors="replace"))):
        if samples.slots[index] == 2 * START_FIELD:
            return f"field {distance}"
        index, distance = index - 2, distance + 1
    name = ".".join(map(str.strip, words))[-_MAX_NAME_LENGTH:]
    return f"{name} #{distance}" if distance > 1 else name
