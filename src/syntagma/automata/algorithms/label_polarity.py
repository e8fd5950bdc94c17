"""Classifies trace labels as true or false, accepting or rejecting, normal or anomalous."""

import re

from syntagma.core.symbols import Symbol

NORMAL, ANOMALOUS = "normal", "anomalous"

type _Patterns = tuple[re.Pattern[str], ...]

_TRUE = re.compile(r"\+?1(\.0)?|\+|t(rue)?|y(es)?|pos(itive)?|accept(ed|ing)?", re.IGNORECASE)
_FALSE = re.compile(r"(0|-1)(\.0)?|-|f(alse)?|no?|neg(ative)?|reject(ed|ing)?", re.IGNORECASE)
_SUCCESS = re.compile(r"ok|pass(ed)?|success|valid|good|normal|benign|allow(ed)?", re.IGNORECASE)
_FAILURE = re.compile(
    r"fail(ed|ure)?|error|invalid|bad|abnormal|anomal(y|ous)|attack|den(y|ied)", re.IGNORECASE
)


def parse_boolean(label: Symbol) -> bool | None:
    """Return the truth value of a label such as `yes` or `0`, or `None` if it has none."""
    return _match_polarity(str(label), (_TRUE,), (_FALSE,))


def is_failure(label: Symbol) -> bool:
    return bool(_FAILURE.fullmatch(str(label)))


def is_accepting(label: Symbol) -> bool | None:
    """Return whether a label denotes acceptance, or `None` if it is not recognised."""
    return _match_polarity(str(label), (_TRUE, _SUCCESS), (_FALSE, _FAILURE))


def is_anomalous(label: Symbol) -> bool | None:
    """Return whether a label denotes an anomaly. By convention, `1` and `true` do."""
    if str(label).lower().startswith(("accept", "reject")):
        return None
    return _match_polarity(str(label), (_TRUE, _FAILURE), (_FALSE, _SUCCESS))


def _match_polarity(text: str, positive: _Patterns, negative: _Patterns) -> bool | None:
    if any(pattern.fullmatch(text) for pattern in positive):
        return True
    return False if any(pattern.fullmatch(text) for pattern in negative) else None
