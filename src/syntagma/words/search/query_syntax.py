"""The syntax of a query: words, `"phrases"`, `prefixes*` and `-exclusions`."""

import re
from typing import Literal, NamedTuple

from syntagma.core.errors import InputError, quote_value

_QUOTES = (
    '"\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}\N{DOUBLE LOW-9 QUOTATION MARK}'
)
_OPERATOR_PATTERN = re.compile(rf"[*{_QUOTES}]|(?<!\S)-\w")
# A minus excludes only before a letter or a quote. A quote after a digit is an inch mark.
_CLAUSE_PATTERN = re.compile(
    rf"""(?P<minus>(?<!\S)-(?=[^\W\d]|[{_QUOTES}]))?
    (?: [{_QUOTES}] (?P<phrase>[^{_QUOTES}]*) (?P<closing>[{_QUOTES}])?
      | (?P<word>(?:[^\s{_QUOTES}] | (?<=\d)[{_QUOTES}])+) )""",
    re.VERBOSE,
)
_PREFIX_PATTERN = re.compile(r"(?<=\w)\*+\W*$")


class Clause(NamedTuple):
    kind: Literal["words", "phrase", "prefix"]
    text: str
    is_excluded: bool = False


def parse_query(text: str) -> list[Clause]:
    if not _OPERATOR_PATTERN.search(text):
        return [Clause("words", text)]
    clauses = []
    for match in _CLAUSE_PATTERN.finditer(text):
        word, is_excluded = match["word"], bool(match["minus"])
        if word is None and not match["closing"]:
            raise InputError(f"the query {quote_value(text)} opens a quote and does not close it")
        if word is None:
            clauses.append(Clause("phrase", match["phrase"], is_excluded))
        elif star := _PREFIX_PATTERN.search(word):
            clauses.append(Clause("prefix", word[: star.start()], is_excluded))
        else:
            clauses.append(Clause("words", word, is_excluded))
    if clauses and all(clause.is_excluded for clause in clauses):
        raise InputError(f"the query {quote_value(text)} only excludes; add a word to search for")
    return clauses
