"""The constituency parser and its commands."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, ClassVar, Self

import numpy as np

from syntagma.core.arrays import Int32Array
from syntagma.core.errors import InputError, format_count, truncate_text
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import map_items
from syntagma.core.results import Metrics, ResultTable, check_test_set_size
from syntagma.core.symbols import Vocabulary
from syntagma.core.validation import check_range
from syntagma.model import Model, ModelContents
from syntagma.report import Page
from syntagma.trees.constituency import report, serialisation
from syntagma.trees.constituency.binarisation import MAX_CHAIN_LENGTH, NO_LABEL
from syntagma.trees.constituency.decoding import decode_spans
from syntagma.trees.constituency.ensemble import Ensemble, Posteriors
from syntagma.trees.constituency.report import Alternative
from syntagma.trees.constituency.sentences import (
    SentencesLike,
    TokenizeOption,
    convert_to_words,
    read_sentences,
)
from syntagma.trees.constituency.treebank import (
    Bracket,
    Parse,
    convert_forest,
    format_parse,
    score_parses,
)
from syntagma.trees.forest import Forest
from syntagma.trees.io.readers import TreesLike, as_forest

MAX_K = 4
MAX_LABEL_COUNT = 512
# CKY is cubic, so a longer sentence is parsed in segments.
MAX_SEGMENT_LENGTH = 100

_MIN_ALTERNATIVE_PROBABILITY = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class ConstituencyParser(Model):
    """Parses sentences into Penn trees. Create one with ``learn(treebank, method="parser")``."""

    ensemble: Ensemble
    tags: Vocabulary
    labels: Vocabulary
    chains: Int32Array
    wrapper_label: str
    k: int | None
    tree_count: int
    examples: list[str]

    stored_kind = "trees"
    method: ClassVar[str] = "parser"

    def store(self) -> ModelContents:
        settings, arrays = serialisation.store_ensemble(self.ensemble)
        settings |= {
            "method": self.method,
            "tags": list(self.tags),
            "labels": list(self.labels),
            "wrapper_label": self.wrapper_label,
            "k": self.k or 0,
            "tree_count": self.tree_count,
            "examples": self.examples,
        }
        return settings, arrays | {"chains": self.chains}

    @classmethod
    def restore(cls, stored: ModelState) -> Self:
        tags, labels = Vocabulary.restore(stored, "tags"), Vocabulary.restore(stored, "labels")
        shape = None, MAX_CHAIN_LENGTH
        chains = stored.get_array("chains", np.int32, shape, minimum=NO_LABEL, below=len(labels))
        check_integrity(bool(len(tags) and len(chains)), "it has no tags or no phrases")
        return cls(
            serialisation.restore_ensemble(stored, len(tags), len(labels)),
            tags,
            labels,
            chains,
            stored.get_setting("wrapper_label", str),
            stored.get_setting("k", int) or None,
            stored.get_setting("tree_count", int),
            list(map(str, stored.get_setting("examples", list))),
        )

    def summary(self) -> str:
        """Describe the parser in one line.

        Returns
        -------
        str
            Its grammars, and the size of its treebank.
        """
        grammar_count = sum(len(family.members) for family in self.ensemble.families)
        grammars = f"a {self.k}-testable grammar" if self.k else f"{grammar_count} latent grammars"
        return f"constituency parser with {grammars}, from {format_count(self.tree_count, 'tree')}"

    def describe(
        self,
        *,
        sentence: Annotated[str | None, "A sentence to draw.  [default: training ones]"] = None,
    ) -> Page:
        """Build the report, with the best tree of a sentence and its likeliest alternatives.

        Parameters
        ----------
        sentence : str, optional
            The sentence to parse. By default, three from the treebank.

        Returns
        -------
        Page
            The report; its `save` method writes it as HTML.
        """
        sentences = [sentence] if sentence else self.examples
        tokenize = None if sentence else False
        examples = {text: self.list_alternatives(text, tokenize=tokenize) for text in sentences}
        facts = {
            "trees": self.tree_count,
            "words": len(self.ensemble.lexicon.words),
            "tags": len(self.tags),
            "phrase labels": len(self.labels),
            "binarised rules": len(self.ensemble.families[0].grammar.rules),
        }
        return report.build_page(facts, examples)

    def read(self, *sources: FilePath, encoding: EncodingOption = None) -> Forest | list[str]:
        """Read sentences to parse, or Penn trees to evaluate on.

        Parameters
        ----------
        *sources : path
            Files or directories, with one sentence a line or with Penn trees.
        encoding : str, optional
            The text encoding, such as `cp1252`. By default, it is detected.

        Returns
        -------
        Forest or list of str
            The trees, or the lines.
        """
        return read_sentences(sources, encoding)

    def predict(self, sentences: SentencesLike, *, tokenize: TokenizeOption = None) -> list[str]:
        """Parse each sentence.

        Parameters
        ----------
        sentences : str, Forest, or iterable of str or of lists of str
            Lines of text, lists of tokens, or trees whose words are to be parsed.
        tokenize : bool, optional
            Split punctuation and English clitics off the words of a line. By default this is done
            unless some line has punctuation after a space. A list's tokens always stay whole.

        Returns
        -------
        list of str
            A tree in Penn brackets for each sentence, or "" for one without words.
        """
        word_lists = convert_to_words(sentences, self.ensemble.lexicon.words.index, tokenize)
        parses = map_items("Parsing", self._parse_sentence, word_lists)
        return [format_parse(parse, self.wrapper_label) for parse in parses]

    def predict_rows(
        self, sentences: SentencesLike, *, tokenize: TokenizeOption = None
    ) -> ResultTable:
        return ResultTable(tree=self.predict(sentences, tokenize=tokenize))

    def evaluate(self, trees: TreesLike) -> Metrics:
        """Parse the words of `trees`, and score the labelled brackets as EVALB does.

        Parameters
        ----------
        trees : Forest or iterable of trees
            The correct trees, with tags and words.

        Returns
        -------
        dict
            `f1`, `precision`, `recall`, `exact_match`, `tag_accuracy` and `sentences`.
        """
        expected = [parse for parse in convert_forest(as_forest(trees)) if parse.words]
        check_test_set_size(len(expected), "trees")
        word_lists = [parse.words for parse in expected]
        return score_parses(expected, map_items("Parsing", self._parse_sentence, word_lists))

    def list_alternatives(
        self, sentence: str | list[str], *, top: int = 3, tokenize: bool | None = None
    ) -> list[Alternative]:
        """Return the best tree of a sentence, then its likeliest alternatives.

        Parameters
        ----------
        sentence : str or list of str
            A line of text, or its tokens; at most 100 of them.
        top : int, default=3
            The largest number of trees to return.
        tokenize : bool, optional
            As for `predict`.

        Returns
        -------
        list of Alternative
            Named tuples of a `tree`, its `change` from the best tree, and that change's
            `probability`.
        """
        check_range("top", top, 1)
        (words,) = convert_to_words([sentence], self.ensemble.lexicon.words.index, tokenize)
        if not 0 < len(words) <= MAX_SEGMENT_LENGTH:
            message = f"`sentence` must have 1 to {MAX_SEGMENT_LENGTH} words, not {len(words):,}"
            raise InputError(message)
        posteriors = self.ensemble.compute_posteriors(words)
        best = self._decode_parse(words, posteriors)
        is_selected = np.zeros(posteriors.brackets.shape, bool)
        for label, start, end in best.brackets:
            is_selected[start, end, self.labels.index[label]] = True
        # The probability that the decision on each bracket is wrong.
        risks = np.where(is_selected, 1 - posteriors.brackets, posteriors.brackets).clip(0, 1)
        tree = format_parse(best, self.wrapper_label)
        alternatives = {tree: Alternative(tree, "", 1 - float(risks.max()))}
        cells = np.argwhere(risks > _MIN_ALTERNATIVE_PROBABILITY)
        for start, end, label_id in sorted(cells.tolist(), key=lambda cell: -risks[*cell]):
            if len(alternatives) == top:
                break
            cell, forced = (start, end, label_id), posteriors.brackets.copy()
            forced[cell] = MAX_CHAIN_LENGTH * len(words) * (-1 if is_selected[cell] else 1)
            parse = self._decode_parse(words, posteriors._replace(brackets=forced))
            phrase = f"({self.labels[label_id]} {truncate_text(' '.join(words[start:end]), 40)})"
            change = f"without {phrase}" if is_selected[cell] else f"with {phrase}"
            tree = format_parse(parse, self.wrapper_label)
            alternatives.setdefault(tree, Alternative(tree, change, float(risks[cell])))
        return list(alternatives.values())

    def _parse_sentence(self, words: list[str]) -> Parse:
        parse = Parse(words, [], [])
        for start, end in pairwise(_find_segment_boundaries(words)):
            segment_words = words[start:end]
            posteriors = self.ensemble.compute_posteriors(segment_words)
            segment = self._decode_parse(segment_words, posteriors)
            parse.tags.extend(segment.tags)
            for label, first, stop in segment.brackets:
                parse.brackets.append(Bracket(label, start + first, start + stop))
        return parse

    def _decode_parse(self, words: list[str], posteriors: Posteriors) -> Parse:
        brackets = [
            Bracket(str(self.labels[label]), start, end)
            for chain, start, end in decode_spans(posteriors.brackets, self.chains)
            for label in self.chains[chain].tolist()
            if label != NO_LABEL
        ]
        tags = self.tags.decode(posteriors.tags.argmax(axis=1).astype(np.int32))
        return Parse(words, list(map(str, tags)), brackets)


def _find_segment_boundaries(words: list[str]) -> list[int]:
    """Cut a long sentence after its strongest punctuation in the second half of each segment."""
    strengths = {".": 3, "?": 3, "!": 3, ";": 2, ":": 2, ",": 1}
    boundaries = [0]
    while (limit := boundaries[-1] + MAX_SEGMENT_LENGTH) < len(words):
        candidates = range(limit, limit - MAX_SEGMENT_LENGTH // 2, -1)
        boundaries.append(max(candidates, key=lambda end: strengths.get(words[end - 1], 0)))
    return [*boundaries, len(words)] if words else []
