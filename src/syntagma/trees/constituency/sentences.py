"""Sentences to parse: lines of text, lists of tokens, or the words of trees."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from itertools import cycle
from typing import Annotated

from syntagma.core.errors import InputError, quote_value
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.core.validation import check_not_a_path, flatten_paths
from syntagma.trees.constituency.treebank import convert_forest
from syntagma.trees.forest import Forest
from syntagma.trees.io import readers

type SentencesLike = Forest | str | Iterable[str | Iterable[str]]
TokenizeOption = Annotated[
    bool | None, "Split punctuation and clitics off words.  [default: unless they are already]"
]

# After any tab-separated fields, an opening bracket whose first child is a bracket too.
_TREE_PATTERN = re.compile(r"^(?:[^\t\n]*\t)*\(\s*[^\s()]*\s*\(", re.MULTILINE)
_DETACHED_PUNCTUATION_PATTERN = re.compile(r"\s[.,;?!](?:\s|$)")
_PREFIX_PATTERN = re.compile(r"[(\[{\"“‘«$£€#]")  # noqa: RUF001
_SUFFIX_PATTERN = re.compile(
    r"(?i)(?:\.\.\.|n['’]t|['’](?:s|re|ve|ll|d|m)|[)\]}\"”’'»,;:?!%.])$"  # noqa: RUF001
)
_MAX_SUFFIX_LENGTH = 3
_ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-", " ": "_"})
_PENN_QUOTES = str.maketrans({"“": "``", "”": "''", "‘": "`", "’": "'"})  # noqa: RUF001


def read_sentences(sources: Iterable[FilePath], encoding: str | None) -> Forest | list[str]:
    """Read files of Penn trees as a forest, and any others as lines."""
    paths = [path for source in flatten_paths(sources) for path in files.list_files(source)]
    texts = [files.read_non_empty_text(path, encoding) for path in paths]
    if not all(_is_treebank(text) for text in texts):
        return [line for text in texts for line in text.removesuffix("\n").split("\n")]
    if files.STANDARD_STREAM in paths:
        return readers.parse("\n".join(texts), format="penn")
    return readers.read(paths, format="penn", encoding=encoding)


def _is_treebank(text: str) -> bool:
    """Prose can start with two brackets too, but has far fewer of them than of words."""
    sample = text[:10_000]
    return bool(_TREE_PATTERN.search(sample)) and 3 * sample.count("(") > len(sample.split())


def convert_to_words(
    sentences: SentencesLike, known_words: Container[str], tokenize: bool | None
) -> list[list[str]]:
    """Return each sentence's words, spelled as in a treebank. A list's tokens stay whole."""
    check_not_a_path(sentences, "parser")
    if isinstance(sentences, Forest):
        return [parse.words for parse in convert_forest(sentences)]
    records = sentences.splitlines() if isinstance(sentences, str) else list(sentences)
    if tokenize is None:
        lines = (record for record in records if isinstance(record, str))
        tokenize = not any(map(_DETACHED_PUNCTUATION_PATTERN.search, lines))
    word_lists = []
    for record in records:
        if not isinstance(record, Iterable):
            raise InputError(f"a sentence must be text or tokens, not {quote_value(record)}")
        if isinstance(record, str):
            record = _split_line(record, known_words) if tokenize else record.split()
        words = (unicodedata.normalize("NFC", " ".join(str(token).split())) for token in record)
        escaped = (word.translate(_ESCAPES) or "_" for word in words)
        word_lists.append(list(_respell_quotes(escaped, known_words)))
    return word_lists


def _respell_quotes(words: Iterable[str], known_words: Container[str]) -> Iterator[str]:
    """Give quotation marks and apostrophes their Penn spelling, if the treebank has only that."""
    directions = cycle("“”")
    for word in words:
        penn_word = (next(directions) if word == '"' else word).translate(_PENN_QUOTES)
        yield penn_word if word not in known_words and penn_word in known_words else word


def _split_line(line: str, known_words: Container[str]) -> Iterator[str]:
    """Peel punctuation and English clitics off each token, until a known word remains."""
    for token in line.split():
        start, end, suffixes = 0, len(token), []
        while end - start > 1 and _PREFIX_PATTERN.match(token, start):
            yield token[start]
            start += 1
        while end - start > 100 or token[start:end] not in known_words:
            match = _SUFFIX_PATTERN.search(token, max(start + 1, end - _MAX_SUFFIX_LENGTH), end)
            if not match:
                break
            suffixes.append(match[0])
            end = match.start()
        yield token[start:end]
        yield from reversed(suffixes)
