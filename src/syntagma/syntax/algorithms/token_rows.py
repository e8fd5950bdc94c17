"""The CoNLL-U lines of tokenised text, formatted a column at a time."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from syntagma.core.arrays import BoolArray
from syntagma.core.ragged import compute_offsets
from syntagma.core.symbols import Categorical
from syntagma.syntax.algorithms.multiword_tokens import MultiwordTokens
from syntagma.syntax.algorithms.text_layout import SpaceLayout, TextLayout
from syntagma.syntax.sentences import BLANK_FIELDS, format_conllu_line


def format_sentences(
    forms: Categorical,
    has_gap: BoolArray,
    ends_sentence: BoolArray,
    layout: TextLayout | SpaceLayout,
    multiword_tokens: MultiwordTokens,
) -> Iterator[tuple[str, list[str]]]:
    """Yield each sentence's text, and strings that add up to its CoNLL-U lines."""
    names = list(map(str, forms.vocabulary))
    splits = multiword_tokens.split_tokens(names)
    word_counts = np.array([len(splits[name]) if name in splits else 1 for name in names])
    word_counts = word_counts[forms.codes]
    offsets = np.append(0, np.flatnonzero(ends_sentence) + 1)
    first_words = compute_offsets(word_counts)[:-1]
    word_ids = first_words - first_words[offsets[:-1]].repeat(np.diff(offsets)) + 1

    texts, miscs = np.array(names, object)[forms.codes], layout.format_miscs()
    rows = np.empty((len(forms), 4 + miscs.shape[1]), object)
    rows[:, 0] = np.array([f"{number}\t" for number in range(word_ids.max() + 1)], object)[word_ids]
    rows[:, 1], rows[:, 2], rows[:, 3:-1], rows[:, -1] = texts, BLANK_FIELDS, miscs, "\n"
    for token in np.flatnonzero(word_counts > 1).tolist():
        words, first_id = splits[texts[token]], int(word_ids[token])
        ids = range(first_id, first_id + len(words))
        if multiword_tokens.uses_ranges:
            range_line = format_conllu_line(
                f"{ids[0]}-{ids[-1]}", texts[token], "".join(miscs[token])
            )
            lines = [range_line, *map(format_conllu_line, ids, words)]
        else:
            lines = [*map(format_conllu_line, ids, words, layout.format_word_miscs(token, words))]
        rows[token], rows[token, 0] = "", "".join(lines)

    gaps = np.array(["", " "], object)[has_gap.astype(int)]
    text_parts, fields = np.column_stack([texts, gaps]).ravel().tolist(), rows.ravel().tolist()
    field_count = rows.shape[1]
    for start, end in pairwise(offsets.tolist()):
        text = "".join(text_parts[2 * start : 2 * end - 1])
        yield text, fields[field_count * start : field_count * end]
