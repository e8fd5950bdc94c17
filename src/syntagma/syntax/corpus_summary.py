"""What a model retains of its training corpus, for its output and its report."""

from typing import Any, NamedTuple, cast

import numpy as np

from syntagma.core.model_state import ModelState, check_integrity
from syntagma.syntax.algorithms.token_features import NONE
from syntagma.syntax.sentences import Sentences
from syntagma.trees.io.conllu import Column

_EXAMPLE_COUNT, _EXAMPLE_WORDS = 4, 11


class CorpusSummary(NamedTuple):
    """The size, tag column, root relation and a few sentences of the training corpus."""

    sentence_count: int
    word_count: int
    tag_column: Column
    root: str
    examples: list[list[str]]

    @classmethod
    def from_sentences(cls, corpus: Sentences) -> CorpusSummary:
        words, root = corpus.words, "root"
        if corpus.relations and corpus.heads is not None:
            root_relations = corpus.relations.codes[corpus.heads == NONE]
            root = str(corpus.relations.vocabulary[int(np.bincount(root_relations).argmax())])
        length_differences = np.abs(words.lengths - _EXAMPLE_WORDS)
        candidates = np.argsort(length_differences, kind="stable")[
            : max(_EXAMPLE_COUNT, np.sum(length_differences == 0))
        ]
        selected = candidates[:: max(1, len(candidates) // _EXAMPLE_COUNT)][:_EXAMPLE_COUNT]
        examples = [list(map(str, words[index][: 2 * _EXAMPLE_WORDS])) for index in selected]
        return cls(len(words), len(words.symbols), corpus.tag_column, root, examples)

    @classmethod
    def restore(cls, stored: ModelState) -> CorpusSummary:
        sentence_count, word_count = (
            stored.get_setting("sentences", int),
            stored.get_setting("words", int),
        )
        tag_column, root = stored.get_setting("tag_column", str), stored.get_setting("root", str)
        examples = stored.get_setting("examples", list)
        check_integrity(tag_column in ("upos", "xpos"), "its tags belong to no column")
        is_text = (isinstance(words, list) and set(map(type, words)) == {str} for words in examples)
        check_integrity(bool(examples) and all(is_text), "its examples are malformed")
        return cls(sentence_count, word_count, cast("Column", tag_column), root, examples)

    def get_settings(self) -> dict[str, Any]:
        return {
            "sentences": self.sentence_count,
            "words": self.word_count,
            "tag_column": self.tag_column,
            "root": self.root,
            "examples": self.examples,
        }
