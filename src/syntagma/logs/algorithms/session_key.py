"""Finds the regular expression that best groups a log's records into sessions.

Sessions of the true key follow a protocol, so a bigram code compresses them better than a unigram
code. Candidates are a distinctive form of value, a value after a given word, and a column.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from syntagma.logs.timestamps import TIME_PATTERN

SAMPLE_RECORDS = 20_000

_CANDIDATE_LINES, _MAX_CANDIDATES, _MAX_COLUMNS, _MAX_LINE_LENGTH = 1000, 30, 8, 2000
_MIN_VALUES, _MIN_LINE_FRACTION, _MIN_SCORE = 3, 0.02, 0.05
# A bare form also matches other objects, so a named key wins with this fraction of its score.
_NAMED_KEY_PREFERENCE = 0.8
_BOUNDARY = -1
_VALUE_REGEX = r"([\w.@-]+)\b"
_FORMS = (
    r"\b([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})\b",
    r"\b(\d{1,3}(?:\.\d{1,3}){3})\b",
    r"\b(\d{1,3}(?:\.\d{1,3}){3}:\d+)",
    r"\b((?=[a-fA-F]*\d)(?=\d*[a-fA-F])[0-9a-fA-F]{6,})\b",
    r"\[(\d+)\]",
    r"#(\d+)\b",
    # A qualified name, such as a package's `libc:amd64` or an image's `nginx:latest`.
    r"(?<!\S)([A-Za-z][\w.+-]*:[A-Za-z]\w*)(?!\S)",
    r"\[([\w-]*\d[\w-]*)\]",
)
_FORM_PATTERNS = [re.compile(form) for form in _FORMS]
_PREFIXED_PATTERN = re.compile(
    r"(?<![\w.-])([A-Za-z]{1,20}[_-]?)((?:(?<=_)-)?\d+(?![\w-])|(?<=[_-])\w*\d)"
)
_NAMED_PATTERN = re.compile(r'\b([A-Za-z][\w-]{0,40})("?\s?[=:]\s?"?|\s?[#[(]|\s)(?=([\w.@-]+))')
_SESSION_NAME_PATTERN = re.compile(
    r"^\\b(session|trace|request|correlation|transaction|case)(\\?[_-]?id)?(=|\"\?)", re.IGNORECASE
)
_LEADING_WORD_PATTERN = re.compile(r"^\\b(\(?)(\w++)(?![?*+{]|.*\|)")
_DATE_PATTERN = re.compile(r"\d{4}[-/.]\d\d[-/.]\d\d|\b1\d{9}(?:\d{3})?\b")


def find_session_key(lines: Sequence[str], template_ids: Sequence[int]) -> str | None:
    """Return the best key for these records, or `None` if none groups them into sessions."""
    lines = [line[:_MAX_LINE_LENGTH] for line in lines]
    candidates = _list_candidates(lines[:: len(lines) // _CANDIDATE_LINES + 1])
    scores = {
        key: _score_sessions(extract_keys(compile_key(key), lines), template_ids)
        for key in candidates
    }
    best_score = max(scores.values(), default=0)
    named = [key for key in scores if candidates[key]]
    if best_score < _MIN_SCORE * len(lines):
        # A short log, or a loose protocol, shows no order. A field's name can still settle it.
        return next(
            (key for key in named if _SESSION_NAME_PATTERN.search(key) and scores[key]), None
        )
    preferred = [key for key in named if scores[key] >= _NAMED_KEY_PREFERENCE * best_score]
    return max(preferred or scores, key=scores.__getitem__)


def compile_key(key: str) -> re.Pattern[str]:
    """Check a leading word boundary after its word, because `re` finds a literal prefix faster."""
    re.compile(key)  # So that an error refers to `key` itself.
    return re.compile(_LEADING_WORD_PATTERN.sub(r"\1\2(?<!\\w\2)", key))


def extract_keys(pattern: re.Pattern[str], lines: Iterable[str]) -> list[str | None]:
    """Return each line's first matched group, or its whole match if `pattern` has no group."""
    if pattern.groups <= 1:
        group = pattern.groups
        return [match and (match[group] or None) for match in map(pattern.search, lines)]
    matches = map(pattern.search, lines)
    return [match and next(filter(None, match.groups()), None) for match in matches]


def build_field_key(name: str) -> str:
    """Return the key for the value of the field `name`, as in `name=7` or `"name": "7"`."""
    # In `ctx.id`, the dot may stand for a nested object.
    path = r'(?:\.|"\s*:\s*\{(?:[^{}]*,)?\s*")'.join(map(re.escape, name.split(".")))
    return rf'\b{path}"?\s*[=:]\s*"?{_VALUE_REGEX}'


def _list_candidates(lines: Sequence[str]) -> dict[str, bool]:
    """Return the most frequent keys, each with whether it names its value."""
    values: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    for line in lines:
        # Times also recur in bursts, but are no sessions.
        line = _DATE_PATTERN.sub("~", TIME_PATTERN.sub(_blank_time, line))
        for key, value in dict(reversed(list(_propose_keys(line)))).items():
            values[key].append(value)
    frequent = [
        key
        for key in sorted(values, key=lambda key: (-len(values[key]), key))
        if len(values[key]) >= _MIN_LINE_FRACTION * len(lines)
        and len(set(values[key])) >= _MIN_VALUES
    ]
    return dict(frequent[:_MAX_CANDIDATES])


def _blank_time(match: re.Match[str]) -> str:
    return re.sub(r"\S+", "~", match[0])


def _propose_keys(line: str) -> Iterator[tuple[tuple[str, bool], str]]:
    for pattern in _FORM_PATTERNS:
        if match := pattern.search(line):
            yield (pattern.pattern, False), match[1]
    for prefix, value in _PREFIXED_PATTERN.findall(line):
        sign = "-?" if prefix.endswith("_") else ""
        suffix = rf"{sign}\d+" if value.lstrip("-").isdigit() else r"[\w-]+"
        yield (rf"\b({prefix}{suffix})\b", False), value
    for name, separator, value in _NAMED_PATTERN.findall(line):
        has_digit = any(map(str.isdigit, value))
        if separator == "=":
            yield (rf"\b{name}={_VALUE_REGEX}", True), value
        elif "=" in separator or '"' in separator or (has_digit and ":" in separator):
            yield (build_field_key(name), True), value
        elif has_digit:
            prefix = name + re.sub(r"[(\[]", r"\\\g<0>", separator)
            form = r"\d+" if value.rstrip(".").isdigit() else r"[\w.@-]*\d[\w.@-]*"
            yield (rf"\b{prefix}({form})\b", True), value
    for index, value in enumerate(re.split(r"[\s|]+", line, maxsplit=_MAX_COLUMNS)[:_MAX_COLUMNS]):
        if re.fullmatch(r"[\w.-]*\d[\w.-]*", value[:100]):
            yield (rf"^(?:[^\s|]+[\s|]+){{{index}}}([\w.-]*\d[\w.-]*)(?![^\s|])", False), value


def _score_sessions(keys: Sequence[str | None], template_ids: Sequence[int]) -> float:
    """Return the number of transitions times the fraction of bits that their order saves."""
    sessions: defaultdict[str | None, dict[int, None]] = defaultdict(dict)
    for key, template_id in zip(keys, template_ids, strict=True):
        sessions[key][template_id] = None  # Only first occurrences, so that loops add nothing.
    sessions.pop(None, None)
    variants = Counter(map(tuple, sessions.values()))
    unigrams: Counter[int] = Counter()
    bigrams: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for variant, count in variants.items():
        for previous, template_id in pairwise((_BOUNDARY, *variant, _BOUNDARY)):
            unigrams[template_id] += count
            bigrams[previous][template_id] += count
    if not (transition_count := unigrams.total() - 2 * len(sessions)):
        return 0
    bigram_length = sum(_compute_code_length(counts, len(unigrams)) for counts in bigrams.values())
    return transition_count * (1 - bigram_length / _compute_code_length(unigrams, len(unigrams)))


def _compute_code_length(counts: Counter[int], symbol_count: int) -> float:
    """Return the nats of an adaptive code under a Dirichlet prior of total weight 1."""
    prior = 1 / symbol_count
    return math.lgamma(counts.total() + 1) - sum(
        math.lgamma(count + prior) - math.lgamma(prior) for count in counts.values()
    )
