"""CoNLL-U as a table of words, and the dependency trees in such a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal, get_args

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array, UInt8Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.interning import intern_spans
from syntagma.core.io.files import MAX_FILE_BYTES
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.preorder import NO_PARENT, compute_preorder, count_children
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.core.symbols import Categorical
from syntagma.trees.forest import Forest, LabelMode

Column = Literal["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
COLUMNS: tuple[Column, ...] = get_args(Column)

SUFFIXES = (".conllu", ".conllup", ".cupt")
# CoNLL-U Plus names its columns in its first line.
PLUS_HEADER = re.compile(r"\s*+(?:#.*\n\s*+)*?#\s*global\.columns\s*=(.*)")

UNPARSED = -1
_NOT_A_WORD, _MALFORMED = -2, -3
_UNCHANGED = -1
_TAB, _LINE_END, _SPACE, _COMMENT = b"\t\n #"


@dataclass(frozen=True, eq=False)
class TokenTable:
    """A row for each word. Sentence `i` is the rows from `offsets[i]` to `offsets[i + 1]`.

    Comments, multiword tokens and empty nodes have no row, but stay in `data`, so a writer can
    replace some fields and keep all else.
    """

    data: bytes
    # Field `j` of row `i` is `data[bounds[i, j] + 1 : bounds[i, j + 1]]`.
    bounds: Int32Array
    lines: Int32Array
    offsets: Int64Array
    name: str | None

    @classmethod
    def parse(cls, text: str, name: str | None = None) -> TokenTable:
        if PLUS_HEADER.match(text):
            text = _convert_plus(text, name)
        ending = b"" if text.endswith("\n") else b"\n"
        data = b"".join([b"\n", text.encode(errors="backslashreplace"), ending])
        _check_size(len(data), name)
        capacity = data.count(b"\n")
        bounds = np.empty((capacity, len(COLUMNS) + 1), np.int32)
        lines, paragraphs = np.empty((2, capacity), np.int32)
        row_count, field_count = _find_rows(
            np.frombuffer(data, np.uint8), bounds, lines, paragraphs
        )
        if field_count != len(COLUMNS):
            message = f"CoNLL-U has 10 fields with tabs between them, not {field_count}"
            raise InputError(message, file=name, line=int(lines[row_count]))
        tokens = cls(data, bounds[:row_count], lines[:row_count], np.array([0, row_count]), name)
        return tokens._select_words(paragraphs[:row_count])

    def _select_words(self, paragraphs: Int32Array) -> TokenTable:
        ids = self._parse_integers("id")
        self._check_rows(ids == _MALFORMED, "id", "is not the number of a word")
        is_word = ids != _NOT_A_WORD
        first_rows = np.flatnonzero(np.diff(paragraphs[is_word], prepend=-1))
        offsets = np.append(first_rows, np.count_nonzero(is_word))
        bounds = self.bounds.compress(is_word, axis=0)
        words = TokenTable(self.data, bounds, self.lines[is_word], offsets, self.name)
        expected_ids = np.arange(offsets[-1]) - words._get_sentence_starts() + 1
        is_out_of_order = ids[is_word] != expected_ids
        message = "is out of order: words count from 1, and a blank line ends a sentence"
        words._check_rows(is_out_of_order, "id", message)
        return words

    def select_sentences(self, sentences: slice) -> TokenTable:
        """Select sentences, with the bytes up to the first word of the next sentence."""
        offsets = self.offsets[sentences.start : sentences.stop + 1]
        rows = slice(offsets[0], offsets[-1])
        start = self.bounds[rows.start, 0] if rows.start else 0
        end = self.bounds[rows.stop, 0] if rows.stop < len(self.bounds) else None
        data, bounds = self.data[start:end], self.bounds[rows] - start
        return TokenTable(data, bounds, self.lines[rows], offsets - offsets[0], self.name)

    def join_parts(self, parts: Sequence[TokenTable]) -> TokenTable:
        """Reassemble this table from all its slices, whose columns may have changed."""
        starts = list(accumulate((len(part.data) for part in parts), initial=0))
        _check_size(starts.pop(), self.name)
        bounds, row_offset = np.empty_like(self.bounds), 0
        for part, start in zip(parts, starts, strict=True):
            np.add(part.bounds, start, out=bounds[row_offset : row_offset + len(part.bounds)])
            row_offset += len(part.bounds)
        return replace(self, data=b"".join(part.data for part in parts), bounds=bounds)

    def get_column(self, column: Column) -> Categorical:
        return Categorical.from_codes(*self._intern_column(column))

    def parse_heads(self) -> Int32Array:
        """Each word's head, counted from 1 in its sentence; 0 for a root, or `UNPARSED`."""
        heads, lengths = self._parse_integers("head"), np.diff(self.offsets)
        is_outside = (heads < UNPARSED) | (heads > lengths.repeat(lengths))
        self._check_rows(is_outside, "head", "is not a word of this sentence")
        return heads

    def to_forest(self, keep: LabelMode = "all") -> Forest:
        """Build dependency trees: a node per word, labelled with its relation, plus a leaf."""
        heads = self.parse_heads()
        self._check_rows(
            heads == UNPARSED, "head", "leaves the sentence unparsed, so it is no tree"
        )
        starts, roots = self._get_sentence_starts(), np.flatnonzero(heads == 0)
        is_second_root = np.zeros(len(heads), bool)
        is_second_root[roots[1:]] = np.diff(starts[roots]) == 0
        self._check_rows(is_second_root, "head", "makes a second root in this sentence")
        # Word w is node 2w, over its leaf 2w + 1.
        parents = np.arange(2 * len(heads)) - 1
        parents[::2] = np.where(heads == 0, NO_PARENT, 2 * (starts + heads - 1))
        nodes = compute_preorder(parents, np.arange(len(parents)))
        words, is_leaf = np.divmod(nodes, 2)
        self._check_rows(
            np.bincount(words, minlength=len(heads)) == 0, "head", "leads into a cycle"
        )
        leaves = self.get_column("form" if keep == "all" else "upos")
        labels = Categorical.concatenate([self.get_column("deprel"), leaves])
        return Forest.from_child_counts(
            Categorical(labels.vocabulary, labels.codes[words + is_leaf * len(heads)]),
            count_children(parents)[nodes],
            lines=self.lines[words],
            format="conllu",
            label_mode=keep,
            annotations=self._encode_annotations(words, is_leaf) if keep == "all" else None,
        )

    def _encode_annotations(self, words: Int32Array, is_leaf: Int32Array) -> Categorical:
        """Give each leaf its fields LEMMA to FEATS, and each relation its DEPS and MISC."""
        texts, leaf_codes = self._intern_column("lemma", "feats")
        relation_texts, relation_codes = self._intern_column("deps", "misc")
        relation_codes += len(texts)
        texts += relation_texts
        # The tree does not determine the word order of a non-projective sentence.
        leaf_words = words[is_leaf == 1]
        for rank in np.flatnonzero(leaf_words != np.arange(len(leaf_words))).tolist():
            word = leaf_words[rank]
            texts.append(f"{texts[relation_codes[word]]}\tdisplaced by {word - rank}")
            relation_codes[word] = len(texts) - 1
        codes = np.where(is_leaf, leaf_codes[words], relation_codes[words])
        return Categorical.from_codes(texts, codes)

    def with_columns(self, columns: Mapping[Column, Categorical]) -> TokenTable:
        """Return a copy with `columns` replaced and all other bytes unchanged."""
        texts: list[bytes] = []
        replacements = np.full((len(self.bounds), len(COLUMNS)), _UNCHANGED, np.int32)
        size = len(self.data)
        for column, coded in columns.items():
            column_index = COLUMNS.index(column)
            encoded = [str(text).encode(errors="backslashreplace") for text in coded.vocabulary]
            replacements[:, column_index] = coded.codes + len(texts)
            size += int(np.array([len(text) + 1 for text in encoded])[coded.codes].sum())
            size -= int((self.bounds[:, column_index + 1] - self.bounds[:, column_index]).sum())
            texts += encoded
        _check_size(size, self.name)
        old, pool = np.frombuffer(self.data, np.uint8), np.frombuffer(b"".join(texts), np.uint8)
        data, bounds = np.empty(size, np.uint8), self.bounds.copy()
        _splice_fields(
            old, bounds, replacements, pool, compute_offsets(compute_lengths(texts)), data
        )
        return replace(self, data=data.tobytes(), bounds=bounds)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def _get_sentence_starts(self) -> Int64Array:
        return self.offsets[:-1].repeat(np.diff(self.offsets))

    def _intern_column(
        self, first: Column, last: Column | None = None
    ) -> tuple[list[str], Int32Array]:
        """Intern one column, or the adjacent columns from `first` to `last` as one text."""
        start, stop = COLUMNS.index(first), COLUMNS.index(last or first) + 1
        return intern_spans(self.data, self.bounds[:, start] + 1, self.bounds[:, stop].copy())

    def _parse_integers(self, column: Column) -> Int32Array:
        texts, codes = self._intern_column(column)
        return np.array([_parse_integer(text.strip()) for text in texts], np.int32)[codes]

    def _check_rows(self, is_invalid: BoolArray, column: Column, message: str) -> None:
        """Raise an error for the first row where `is_invalid` holds."""
        if is_invalid.any():
            row = int(is_invalid.argmax())
            texts, codes = self._intern_column(column)
            message = f"the {column} {quote_value(texts[codes[row]], 20)} {message}"
            raise InputError(message, file=self.name, line=int(self.lines[row]))


def _convert_plus(text: str, name: str | None) -> str:
    """Convert CoNLL-U Plus to CoNLL-U, line for line. Additional columns go into MISC."""
    lines, word_id = text.split("\n"), 0
    names: list[str] = []
    for index, line in enumerate(lines):
        if not line.strip():
            word_id = 0
        elif header := PLUS_HEADER.match(line):
            names, lines[index] = header[1].split(), ""
            if "FORM" not in map(str.upper, names):
                raise InputError("global.columns has no FORM", file=name, line=index + 1)
        elif not line.startswith("#") or (names and names[0].upper() == "FORM" and "\t" in line):
            fields, word_id = line.rstrip(" ").split("\t"), word_id + 1
            if len(fields) != len(names):
                message = f"global.columns names {len(names)} fields, not {len(fields)}"
                raise InputError(message, file=name, line=index + 1)
            lines[index] = _format_plus_row(names, fields, word_id)
    return "\n".join(lines)


def _format_plus_row(names: list[str], fields: list[str], word_id: int) -> str:
    row: dict[str, str] = dict.fromkeys(COLUMNS, "_")
    row["id"] = str(word_id)
    attributes = []
    for name, value in zip(names, fields, strict=True):
        if name.lower() in row:
            row[name.lower()] = value
        elif value != "_":
            attributes.append(f"{name}={value}")
    if attributes:
        row["misc"] = "|".join([row["misc"], *attributes]).removeprefix("_|")
    return "\t".join(row.values())


def _check_size(size: int, name: str | None) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError("as CoNLL-U, this exceeds the limit of 2 GiB", file=name)


def _parse_integer(text: str) -> int:
    if text.isdecimal() and len(text) < 10:
        return int(text)
    if text.replace("-", "", 1).replace(".", "", 1).isdecimal() and not text.isdecimal():
        return _NOT_A_WORD
    return UNPARSED if text == "_" else _MALFORMED


@tight_kernel
def _find_rows(
    data: UInt8Array, bounds: Int32Array, lines: Int32Array, paragraphs: Int32Array
) -> tuple[int, int]:
    """Index the fields of each row. Return the row count and the last row's field count.

    The scan stops at the first row that does not have 10 fields.
    """
    row_count, line, paragraph, position = 0, 0, 0, 0
    while position + 1 < len(data):
        fields, start, field_count, max_byte = bounds[row_count], position, 1, 0
        position, line = position + 1, line + 1
        while data[np.uint64(position)] != _LINE_END:
            byte = data[np.uint64(position)]
            # Branchless: every position is stored, and overwritten unless it is a tab.
            fields[np.uint64(min(field_count, len(COLUMNS)))] = position
            position = position + 1
            field_count = field_count + (byte == _TAB)
            max_byte = max(max_byte, byte)
        fields[0] = start
        fields[-1] = position
        lines[row_count] = line
        paragraphs[row_count] = paragraph
        if max_byte <= _SPACE:
            paragraph += 1
        elif data[start + 1] != _COMMENT:
            if field_count != len(COLUMNS):
                return row_count, field_count
            row_count += 1
    return row_count, len(COLUMNS)


@tight_kernel
def _splice_fields(
    old: UInt8Array,
    bounds: Int32Array,
    replacements: Int32Array,
    pool: UInt8Array,
    offsets: Int64Array,
    new: UInt8Array,
) -> None:
    """Copy `old` to `new`, substituting fields from `pool`, and update `bounds`."""
    read_offset, write_offset = 0, 0
    for row in range(len(bounds)):
        for field in range(len(COLUMNS)):
            start, replacement = bounds[row, field] + 1, replacements[row, field]
            bounds[row, field] += write_offset - read_offset
            if replacement != _UNCHANGED:
                write_offset = _copy_bytes(old[read_offset:start], new, write_offset)
                write_offset = _copy_bytes(
                    pool[offsets[replacement] : offsets[replacement + 1]], new, write_offset
                )
                read_offset = bounds[row, field + 1]
        bounds[row, -1] += write_offset - read_offset
    _copy_bytes(old[read_offset:], new, write_offset)


@tight_kernel
def _copy_bytes(source: UInt8Array, target: UInt8Array, position: int) -> int:
    for offset, byte in enumerate(source):
        target[np.uint64(position + offset)] = byte
    return position + len(source)
