"""Annotated sentences, held as a CoNLL-U table whatever their input format."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count
from typing import Any, NamedTuple, overload

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.errors import InputError, format_count
from syntagma.core.io import files
from syntagma.core.preorder import NO_PARENT
from syntagma.core.results import ResultTable
from syntagma.core.symbols import Categorical, SymbolSequences
from syntagma.syntax.chunks import CHUNK_LABEL_PATTERN, Chunks
from syntagma.syntax.surface_tokens import SurfaceTokens
from syntagma.trees.forest import Forest, LabelMode
from syntagma.trees.io.conllu import COLUMNS, UNPARSED, Column, TokenTable

MAX_SENTENCE_WORDS = 100_000
BLANK = "_"
# What stands between FORM and MISC in a line without annotation.
BLANK_FIELDS = "\t_" * 7 + "\t"

# Running text, or one string per sentence.
type Text = str | list[str]

_CHUNK_ATTRIBUTE = re.compile(rf"(?:^|\|)Chunk=({CHUNK_LABEL_PATTERN.pattern})(?=\||$)")
_MORPHOLOGY_COLUMNS: tuple[Column, ...] = ("lemma", "feats", "xpos")
_EXTRA_BLANK_LINES = re.compile(rb"\n\s+\n")


class Word(NamedTuple):
    """One word and its annotation. A field is None if the input lacks it.

    Parameters
    ----------
    form : str
        The word as written.
    tag : str, optional
        The part-of-speech tag.
    head : int, optional
        The head's position in the sentence, counted from 1, or 0 for the root.
    relation : str, optional
        The dependency relation to the head.
    chunk : str, optional
        The chunk label, such as B-NP.
    lemma : str, optional
        The dictionary form.
    features : str, optional
        The morphological features, such as ``Case=Nom|Number=Sing``.
    xpos : str, optional
        The treebank's own part-of-speech tag.
    start, end : int, optional
        The character offsets of the word's token in the text that a model split.
    """

    form: str
    tag: str | None = None
    head: int | None = None
    relation: str | None = None
    chunk: str | None = None
    lemma: str | None = None
    features: str | None = None
    xpos: str | None = None
    start: int | None = None
    end: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Sentences:
    """A sequence of sentences, each a list of `Word`. `str` gives all of them as CoNLL-U.

    A column is `None` if no word has a value in it.
    """

    table: TokenTable
    # In the CoNLL-2000 chunking task, tags are input rather than targets.
    tags_are_input: bool = False
    # The column that a model wrote its tags to, if not UPOS.
    predicted_tag_column: Column | None = None
    # The concatenated files, so that errors can name a file and line.
    sources: tuple[Sentences, ...] = ()
    # Which input lines have no words, and so no sentence in `table`. `None` if all have words.
    is_blank: BoolArray | None = None

    def __post_init__(self) -> None:
        lengths = np.diff(self.table.offsets)
        if lengths.max(initial=0) > MAX_SENTENCE_WORDS:
            message = f"a sentence of {lengths.max():,} words is past the limit"
            raise InputError(f"{message} of {MAX_SENTENCE_WORDS:,}", file=self.table.name)

    @classmethod
    def from_conllu_lines(
        cls, sentences: Iterable[tuple[str, Iterable[str]]], is_blank: Sequence[bool] = ()
    ) -> Sentences:
        """Build from the text and CoNLL-U lines of each sentence that is not blank."""
        mask = np.array(is_blank) if any(is_blank) else None
        numbers = count(1) if mask is None else compress(count(1), ~mask)
        blocks = [
            f"# sent_id = {number}\n# text = {text}\n{''.join(rows)}"
            for number, (text, rows) in zip(numbers, sentences, strict=False)
        ]
        return cls(TokenTable.parse("\n".join(blocks)), is_blank=mask)

    @classmethod
    def concatenate(cls, parts: Sequence[Sentences]) -> Sentences:
        if len(parts) == 1:
            return parts[0]
        table = TokenTable.parse("".join(map(str, parts)))
        is_blank = np.concatenate([part._table_indices < 0 for part in parts])
        tags_are_input = all(part.tags_are_input for part in parts)
        return cls(table, tags_are_input, None, tuple(parts), is_blank if is_blank.any() else None)

    @cached_property
    def sentence_numbers(self) -> Int64Array:
        """The 1-based position of each sentence of `table`, counting blank sentences."""
        return np.flatnonzero(self._table_indices >= 0) + 1

    @cached_property
    def _table_indices(self) -> Int64Array:
        """The index in `table` of each sentence, or -1 if it is blank."""
        if self.is_blank is None:
            return np.arange(len(self.table))
        return np.where(self.is_blank, -1, np.cumsum(~self.is_blank) - 1)

    @cached_property
    def words(self) -> SymbolSequences:
        return SymbolSequences(self.table.get_column("form"), self.table.offsets)

    @cached_property
    def tag_column(self) -> Column:
        return self.predicted_tag_column or ("xpos" if self.column("upos") is None else "upos")

    @cached_property
    def tags(self) -> Categorical | None:
        return self.column(self.tag_column)

    @cached_property
    def relations(self) -> Categorical | None:
        return self.column("deprel")

    @cached_property
    def heads(self) -> Int32Array | None:
        """The corpus-wide index of each word's head, or `NO_PARENT` for a root."""
        if self.column("head") is None:
            return None
        for part in self.sources or [self]:
            part.table.to_forest(
                "structure"
            )  # This refuses cycles, and sentences without one root.
        heads = self.table.parse_heads()
        return np.where(heads == 0, NO_PARENT, self._compute_sentence_starts() + heads - 1)

    @cached_property
    def chunk_labels(self) -> Categorical | None:
        """The labels given by `Chunk=` in the MISC column."""
        if b"Chunk=" not in self.table.data:
            return None
        misc = self.table.get_column("misc")
        matches = [_CHUNK_ATTRIBUTE.search(str(text)) for text in misc.vocabulary]
        return (
            misc.rename_symbols([match[1] if match else "O" for match in matches])
            if any(matches)
            else None
        )

    @cached_property
    def chunks(self) -> Chunks | None:
        """The phrases given by the chunk labels, or else derived from the trees."""
        if self.chunk_labels is not None:
            return Chunks.from_labels(self.chunk_labels, self.table.offsets)
        if self.tags is None or self.relations is None or self.heads is None:
            return None
        return Chunks.from_trees(self.tags, self.heads, self.relations)

    def check_sources(self) -> None:
        """Reject a file that lacks a column of the others, whose blanks would become labels."""
        for kind in ("tags", "heads", "relations", "chunk_labels"):
            lacking = [part for part in self.sources if part.table and getattr(part, kind) is None]
            if lacking and any(getattr(part, kind) is not None for part in self.sources):
                message = f"has no {kind.replace('_', ' ')}, and other files have"
                raise InputError(message, file=lacking[0].table.name)

    def find_annotated_words(self, name: Column) -> BoolArray:
        """Return whether each word is from a file that has values in the column `name`."""
        parts = self.sources or [self]
        has_column = [part.column(name) is not None for part in parts]
        return np.repeat(has_column, [len(part.table.lines) for part in parts])

    def column(self, name: Column) -> Categorical | None:
        """Return one CoNLL-U column.

        Parameters
        ----------
        name : str
            The column's name in lower case, such as "lemma" or "upos".

        Returns
        -------
        Coded or None
            One value per word, or None if all are blank.
        """
        column = self.table.get_column(name)
        column = column.rename_symbols([str(text).strip() or BLANK for text in column.vocabulary])
        return column if set(column.vocabulary) - {BLANK} else None

    def with_annotation(
        self,
        columns: Mapping[Column, Categorical],
        heads: Int32Array | None,
        chunks: Categorical | None,
    ) -> Sentences:
        """Return a copy with `columns`, `heads` and `chunks` replaced."""
        columns = dict(columns)
        if heads is not None:
            numbers = np.where(heads == NO_PARENT, 0, heads - self._compute_sentence_starts() + 1)
            columns["head"] = Categorical.from_codes(range(numbers.max(initial=0) + 1), numbers)
        if chunks is not None:
            columns["misc"] = self.table.get_column("misc").combine_with(chunks, _set_chunk_label)
        predicted_tag_column: Column | None = (
            "xpos" if "xpos" in columns and "upos" not in columns else None
        )
        return Sentences(
            self.table.with_columns(columns), predicted_tag_column=predicted_tag_column
        )

    def strip_annotation(self, *, with_tags: bool) -> Sentences:
        """Return a copy without annotation, so that none can be mistaken for a prediction."""
        blank = Categorical.from_codes([BLANK], np.zeros(len(self.table.lines), np.int32))
        retained = ("id", "form", self.tag_column if with_tags else "")
        columns: dict[Column, Categorical] = {
            name: blank for name in COLUMNS if name not in (*retained, "misc")
        }
        if self.chunk_labels:
            misc = self.table.get_column("misc")
            columns["misc"] = misc.rename_symbols(
                ["|".join(_list_other_attributes(str(text))) or BLANK for text in misc.vocabulary]
            )
        table = self.table.with_columns(columns)
        return Sentences(table, tags_are_input=with_tags, is_blank=self.is_blank)

    def forest(self, keep: LabelMode = "all") -> Forest:
        """Convert to dependency trees for `syntagma.trees`.

        Parameters
        ----------
        keep : str, default="all"
            Which labels the nodes keep, as for the option ``labels`` of `trees.as_forest`.

        Returns
        -------
        Forest
            One tree per sentence that is not blank.
        """
        if len(self.table) and self.heads is None:
            raise InputError("these sentences have no heads, so they are not trees")
        return self.table.to_forest(keep)

    def phrases(self) -> ResultTable:
        """List the flat phrases, from the chunk labels or else from the trees.

        Returns
        -------
        Rows
            The columns kind, phrase, sentence, first and last; positions count from 1. If the words
            have character offsets, the columns start and end follow.
        """
        if len(self.table) and self.chunks is None:
            raise InputError("these sentences have neither chunks nor trees, so no phrases")
        phrases = self.chunks.list_spans() if self.chunks else []
        forms = self.words.symbols.tolist()
        spans = np.array([phrase[:2] for phrase in phrases], np.int64).reshape(-1, 2)
        sentences = np.searchsorted(self.table.offsets, spans[:, 0], side="right")
        starts, ends = self._word_ranges
        has_ranges = any(ends)
        phrase_starts = [starts[start] for start, _, _ in phrases] if has_ranges else None
        phrase_ends = [ends[end - 1] for _, end, _ in phrases] if has_ranges else None
        spans -= self.table.offsets[sentences - 1, None]
        return ResultTable(
            kind=[kind for _, _, kind in phrases],
            phrase=[" ".join(forms[start:end]) for start, end, _ in phrases],
            sentence=self.sentence_numbers[sentences - 1],
            first=spans[:, 0] + 1,
            last=spans[:, 1],
            start=phrase_starts,
            end=phrase_ends,
        )

    def restore_text(self) -> str:
        """Join the tokens with the whitespace that their MISC attributes record.

        Returns
        -------
        str
            The text that a model split into these sentences, in Unicode's form NFC.
        """
        return SurfaceTokens.from_table(self.table).restore_text()

    def save(self, path: files.FilePath) -> None:
        """Write the sentences as CoNLL-U.

        Parameters
        ----------
        path : str or path-like
            The output file.
        """
        files.write_file(path, str(self))

    def format_lines(self) -> list[str]:
        return [str(self)[:-1]] if len(self.table) else []

    def to_records(self) -> Iterator[dict[str, Any]]:
        """Yield the words of each sentence. The fields after `chunk` appear where any has them."""
        indices = [
            index
            for index, values in enumerate(self._word_fields)
            if index <= Word._fields.index("chunk") or any(value is not None for value in values)
        ]
        for sentence in self:
            yield {"words": [{Word._fields[i]: word[i] for i in indices} for word in sentence]}

    def __str__(self) -> str:
        data = _EXTRA_BLANK_LINES.sub(b"\n\n", self.table.data)
        text = str(memoryview(data)[1 + data.startswith(b"\n\n") :], "utf-8")
        return text if text.endswith("\n\n") else text and f"{text}\n"

    def __repr__(self) -> str:
        return (
            f"<{format_count(len(self), 'sentence')} of "
            f"{format_count(len(self.table.lines), 'word')}>"
        )

    def __len__(self) -> int:
        return len(self.table if self.is_blank is None else self.is_blank)

    def __iter__(self) -> Iterator[list[Word]]:
        return map(self.__getitem__, range(len(self)))

    @overload
    def __getitem__(self, key: int) -> list[Word]: ...
    @overload
    def __getitem__(self, key: slice) -> Sentences: ...
    def __getitem__(self, key: int | slice) -> list[Word] | Sentences:
        offsets = self.table.offsets
        if not isinstance(key, slice):
            if (index := self._table_indices[key]) < 0:
                return []
            start, end = offsets[index], offsets[index + 1]
            return list(map(Word, *(column[start:end] for column in self._word_fields)))
        blocks = [block for block in str(self).split("\n\n") if re.search(r"(?m)^ *1 *\t", block)]
        text = "\n\n".join(blocks[index] for index in self._table_indices[key] if index >= 0)
        is_blank = None if self.is_blank is None else self.is_blank[key]
        return replace(self, table=TokenTable.parse(text), sources=(), is_blank=is_blank)

    @cached_property
    def _word_fields(self) -> list[list[Any]]:
        """One list per field of `Word`."""
        heads = [None if head == UNPARSED else head for head in self.table.parse_heads().tolist()]
        forms, tags, relations, chunks = (
            [None] * len(heads) if column is None else column.tolist()
            for column in (self.words.symbols, self.tags, self.relations, self.chunk_labels)
        )
        morphology = (
            [None if text == BLANK else text for text in self.table.get_column(name).tolist()]
            for name in _MORPHOLOGY_COLUMNS
        )
        return [forms, tags, heads, relations, chunks, *morphology, *self._word_ranges]

    @cached_property
    def _word_ranges(self) -> tuple[list[int | None], list[int | None]]:
        if b"TokenRange=" in self.table.data:
            return SurfaceTokens.from_table(self.table).parse_word_ranges()
        missing: list[int | None] = [None] * len(self.table.lines)
        return missing, missing

    def _compute_sentence_starts(self) -> Int32Array:
        return self.table.offsets[:-1].astype(np.int32).repeat(np.diff(self.table.offsets))


def format_conllu_line(word_id: object, form: str, misc: str = BLANK) -> str:
    """Format a CoNLL-U line without annotation."""
    return f"{word_id}\t{form}{BLANK_FIELDS}{misc}\n"


def _set_chunk_label(misc: str, label: str) -> str:
    return "|".join([f"Chunk={label}", *_list_other_attributes(misc)])


def _list_other_attributes(misc: str) -> list[str]:
    return [item for item in misc.split("|") if item != BLANK and not item.startswith("Chunk=")]
