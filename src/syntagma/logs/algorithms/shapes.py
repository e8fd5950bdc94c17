"""A line's shape: its words, with a wildcard for each that is a variable by its form or context."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from syntagma.core.errors import truncate_text
from syntagma.logs.algorithms.scanner import HEADER, MASK, VALUE, ScannedLines

type Pattern = tuple[str, ...]
type Spans = list[tuple[int, int]]

WILDCARD = "<*>"

_MAX_WORD_LENGTH, _MAX_TEMPLATE_LENGTH = 100, 2000
_VARIABLE_PATTERN = re.compile(
    r"""(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun)
    | [a-f]{8,} | [A-F]{8,} | [^/]*/[^/]*/.* | [^\\]*\\[^\\]*\\.* | [\w.+-]+@[\w-]+\..+
    | [a-z_-]+(?:\.[a-z_-]+){2,}\.? | [\w.-]+\.(?:com|org|net|edu|gov|io|local|exe)""",
    re.VERBOSE,
)
# After a number, these belong to it.
_SUFFIX_PATTERN = re.compile(
    r"(?:[KMGT]i?B|[kK]?B|[mnuµ]?s|secs?|[AP]M|UTC|GMT|[A-Z]{1,2}[SD]T|[a-f]{2}|[A-F]{2})\.?"
)
# Words that tell events apart, such as the verbs in "job 7 started" and "job 7 failed".
_STATE_PATTERN = re.compile(
    r"""(?:[a-z]{3,}(?:ed|ing) | ok | success(?:ful(?:ly)?)? | fail(?:ure)? | error | warn | timeout
    | start | stop | begin | end | done | complete | open | close | up | down | sent | paid | lost
    | (?:in)?valid | (?:dis)?connect | log(?:in|out) | retry | abort | commit | rollback | ready
    | read | write | create | update | delete | get | put | post | send | receive | cancel)\W*""",
    re.VERBOSE | re.IGNORECASE,
)
_LEVEL_KEYS = frozenset({"level", "lvl", "severity", "loglevel", "levelname"})
_STATE_KEY_PATTERN = re.compile(
    r"(?:.*[_.])?(?:msg|message|event|action|activity|op|operation|method|command|cmd|step|stage"
    r"|phase|state|status|result|outcome|success|ok)",
    re.IGNORECASE,
)


class Shape(NamedTuple):
    """Element `i` of `pattern` covers the line's tokens `bounds[i]:bounds[i + 1]`.

    `widths[i]` is their number, or 0 if they must remain one variable, such as `12 ms`.
    """

    pattern: Pattern
    bounds: tuple[int, ...]
    widths: tuple[int, ...]

    def locate_variables(self, spans: Spans, variable_counts: Sequence[int]) -> Spans:
        """Divide each range of `pattern` into that many ranges of tokens, which may be empty."""
        variables: Spans = []
        for (start, end), count in zip(spans, variable_counts, strict=True):
            first, last = self.bounds[start], self.bounds[end]
            variables += pairwise([*(min(first + index, last) for index in range(count)), last])
        return variables


def extract_shape(lines: ScannedLines, line: int) -> Shape:
    """Return the shape of the message in `line`."""
    tokens = _get_tokens(lines, line)
    data = lines.data.data
    pattern: list[str] = []
    bounds, widths = [], []
    previous = ""
    for index, (start, end, token_type) in enumerate(tokens):
        if token_type == HEADER:
            continue
        word = WILDCARD if token_type == MASK else str(data[start:end], "utf-8")
        is_suffix = previous == WILDCARD and word != WILDCARD and _SUFFIX_PATTERN.fullmatch(word)
        is_long = len(word) > _MAX_WORD_LENGTH
        if is_suffix or is_long or _is_variable(word, previous, token_type == VALUE):
            word = WILDCARD
        if word != WILDCARD or previous != WILDCARD:
            pattern.append(word)
            bounds.append(index)
            widths.append(1)
        elif widths[-1]:
            widths[-1] = 0 if is_suffix else widths[-1] + 1
        previous = word
    return Shape(tuple(pattern), (*bounds, len(tokens)), tuple(widths))


@lru_cache(1 << 16)
def _is_variable(word: str, previous: str, is_value: bool) -> bool:
    if _VARIABLE_PATTERN.fullmatch(word):
        return True
    if not is_value or previous == WILDCARD:
        return False
    return previous.lower() in _LEVEL_KEYS or not is_state(word, previous)


@lru_cache(1 << 16)
def is_state(word: str, previous: str = "") -> bool:
    """Return whether `word`, after the word `previous`, probably names an action or an outcome."""
    return bool(_STATE_PATTERN.fullmatch(word) or _STATE_KEY_PATTERN.fullmatch(previous))


def collapse_wildcards(words: Iterable[str]) -> Pattern:
    pattern: list[str] = []
    for word in words:
        if word != WILDCARD or not pattern or pattern[-1] != WILDCARD:
            pattern.append(word)
    return tuple(pattern)


def count_wildcard_runs(words: Pattern) -> list[int]:
    """Return the length of each run of wildcards."""
    return [len(list(run)) for word, run in groupby(words) if word == WILDCARD]


def count_constants(pattern: Pattern) -> int:
    return len(pattern) - pattern.count(WILDCARD)


def format_template(lines: ScannedLines, line: int, token_spans: Spans) -> str:
    """Return the message in `line`, with a wildcard for each range of tokens."""
    tokens = _get_tokens(lines, line)
    position = tokens[0][1] if tokens and tokens[0][2] == HEADER else lines.line_offsets[line]
    parts = []
    for start, end in token_spans:
        parts.append(lines.data[position : tokens[start][0]].tobytes())
        position = tokens[end - 1][1]
    parts.append(lines.data[position : lines.line_offsets[line + 1]].tobytes())
    text = " ".join(WILDCARD.encode().join(parts).decode().split()).lstrip("| ")
    return truncate_text(text, _MAX_TEMPLATE_LENGTH)


def _get_tokens(lines: ScannedLines, line: int) -> list[list[int]]:
    start, end = lines.token_offsets[line : line + 2].tolist()
    tokens: list[list[int]] = lines.tokens[start:end].tolist()
    return tokens
