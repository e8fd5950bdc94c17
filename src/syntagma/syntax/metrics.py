"""The metrics of the CoNLL shared tasks: of 2018 for treebanks, and of 2000 for chunks."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Int64Array
from syntagma.core.metrics import compare_sets, compute_precision_recall
from syntagma.core.preorder import NO_PARENT
from syntagma.core.results import Metrics
from syntagma.core.symbols import Categorical
from syntagma.syntax.alignment import UNALIGNED, Segmentation, align_words
from syntagma.syntax.chunks import UNLABELLED, Chunks
from syntagma.syntax.sentences import BLANK, Sentences
from syntagma.trees.io.conllu import Column

# The CoNLL 2018 scorer's lists.
_CONTENT_RELATIONS = {"acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj"}
_CONTENT_RELATIONS |= {"csubj", "dep", "discourse", "dislocated", "expl", "fixed", "flat", "iobj"}
_CONTENT_RELATIONS |= {"goeswith", "list", "nmod", "nsubj", "nummod", "obj", "obl", "orphan"}
_CONTENT_RELATIONS |= {"parataxis", "reparandum", "root", "vocative", "xcomp"}
_FUNCTION_RELATIONS = {"aux", "case", "cc", "clf", "cop", "det", "mark"}
_UNIVERSAL_FEATURES = {"Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident"}
_UNIVERSAL_FEATURES |= {"Foreign", "Gender", "Mood", "NumType", "Number", "Person", "Polarity"}
_UNIVERSAL_FEATURES |= {"Polite", "Poss", "PronType", "Reflex", "Tense", "VerbForm", "Voice"}
_COLUMN_METRICS: dict[Column, str] = {
    "upos": "upos",
    "xpos": "xpos",
    "feats": "ufeats",
    "lemma": "lemmas",
}


class _Comparison(NamedTuple):
    """`alignment` has the gold index of each predicted word. Masks are over those words."""

    gold: Sentences
    predicted: Sentences
    alignment: Int64Array

    def compute_f1(self, is_correct: BoolArray) -> float:
        expected_count, predicted_count = len(self.gold.table.lines), len(is_correct)
        return _compute_f1(is_correct, expected_count, predicted_count)

    def select_gold(self, values: np.ndarray) -> np.ndarray:
        """Return the value of each predicted word's gold word; any value if it has none."""
        return np.asarray(values[self.alignment.clip(0)])

    def match_column(self, name: Column) -> BoolArray:
        gold, predicted = (_read_column(side, name) for side in (self.gold, self.predicted))
        is_equal = self.select_gold(gold.codes) == predicted.encode_with(gold.vocabulary)
        if name == "lemma":
            is_equal |= self.select_gold(gold.map_symbols(BLANK.__eq__))
        return np.asarray(is_equal & (self.alignment != UNALIGNED))


def compare_sentences(
    gold: Sentences, predicted: Sentences, *, is_complete: bool = False
) -> Metrics:
    """Score predictions for the gold words. `is_complete` adds CLAS, MLAS and BLEX."""
    alignment = np.arange(len(gold.table.lines))
    metrics = _compare_words(_Comparison(gold, predicted, alignment), is_complete=is_complete)
    if (gold.chunk_labels or predicted.chunk_labels) and gold.chunks and predicted.chunks:
        metrics |= compare_chunks(gold.chunks, predicted.chunks, gold.table.offsets[:-1].tolist())
    return metrics


def compare_tokenisations(gold: Sentences, predicted: Sentences) -> Metrics:
    """Score predictions for the same text, which may have other tokens and sentences."""
    expected, actual = (Segmentation.from_table(side.table) for side in (gold, predicted))
    comparison = _Comparison(gold, predicted, align_words(expected.words, actual.words))
    metrics: Metrics = {
        "tokens_f1": compare_sets(expected.tokens, actual.tokens).f1,
        "sentences_f1": compare_sets(expected.sentences, actual.sentences).f1,
        "words_f1": comparison.compute_f1(comparison.alignment != UNALIGNED),
    }
    metrics |= _compare_words(comparison, is_complete=True)
    if gold.chunk_labels and gold.chunks and predicted.chunks:
        spans = (
            [(words[start].start, words[end - 1].end, kind) for start, end, kind in chunks]
            for words, chunks in (
                (expected.words, gold.chunks.list_spans()),
                (actual.words, predicted.chunks.list_spans()),
            )
        )
        metrics |= _compare_phrases(gold.chunks, predicted.chunks, *spans)
    return metrics


def compare_chunks(gold: Chunks, predicted: Chunks, sentence_starts: list[int]) -> Metrics:
    """Score typed phrases, sentence-internal boundaries and untyped segments."""
    metrics = _compare_phrases(gold, predicted, gold.list_spans(), predicted.list_spans())
    gold_segments, predicted_segments = _collect_segments(gold), _collect_segments(predicted)
    gold_boundaries, predicted_boundaries = (
        {start for start, _ in segments}.difference(sentence_starts)
        for segments in (gold_segments, predicted_segments)
    )
    metrics["boundary_f1"] = compare_sets(gold_boundaries, predicted_boundaries).f1
    metrics["segment_f1"] = compare_sets(gold_segments, predicted_segments).f1
    return metrics


def _compare_words(comparison: _Comparison, *, is_complete: bool) -> Metrics:
    """Compute each metric that both sides have columns for. Punctuation counts."""
    gold, predicted, alignment = comparison
    matches = {name: comparison.match_column(name) for name in _COLUMN_METRICS}
    metrics: Metrics = {
        metric: comparison.compute_f1(matches[name])
        for name, metric in _COLUMN_METRICS.items()
        if gold.column(name) and predicted.column(name)
    }
    if "upos" in metrics and ("xpos" in metrics or "ufeats" in metrics):
        is_tagged = matches["upos"] & matches["xpos"] & matches["feats"]
        metrics["alltags"] = comparison.compute_f1(is_tagged)
    if predicted.heads is None or gold.heads is None:
        return metrics
    aligned_heads = np.append(alignment, NO_PARENT)[predicted.heads]
    is_attached = (alignment != UNALIGNED) & (aligned_heads == comparison.select_gold(gold.heads))
    metrics["uas"] = comparison.compute_f1(is_attached)
    if gold.relations and predicted.relations:
        is_labelled = is_attached & comparison.match_column("deprel")
        metrics["las"] = comparison.compute_f1(is_labelled)
        if is_complete:
            is_inflected = is_labelled & matches["upos"] & matches["feats"]
            is_lemmatised = is_labelled & matches["lemma"]
            metrics |= _compare_content_words(comparison, is_labelled, is_inflected, is_lemmatised)
    return metrics


def _compare_content_words(
    comparison: _Comparison,
    is_labelled: BoolArray,
    is_inflected: BoolArray,
    is_lemmatised: BoolArray,
) -> Metrics:
    """Compute CLAS, MLAS and BLEX. For MLAS, a word's function words must be right too."""
    gold, predicted, _ = comparison
    is_gold_content, is_content = (
        _has_relation(side, _CONTENT_RELATIONS) for side in (gold, predicted)
    )
    right_counts = _count_function_words(predicted, is_inflected)
    has_right_children = (right_counts == _count_function_words(predicted)) & (
        right_counts == comparison.select_gold(_count_function_words(gold))
    )
    masks = {"clas": is_labelled, "mlas": is_inflected & has_right_children, "blex": is_lemmatised}
    counts = int(is_gold_content.sum()), int(is_content.sum())
    return {name: _compute_f1(mask & is_content, *counts) for name, mask in masks.items()}


def _count_function_words(sentences: Sentences, is_counted: BoolArray | bool = True) -> Int64Array:
    """Count each word's children that have a function relation."""
    assert sentences.heads is not None
    is_child = _has_relation(sentences, _FUNCTION_RELATIONS) & (sentences.heads != NO_PARENT)
    return np.bincount(sentences.heads[is_child & is_counted], minlength=len(is_child))


def _has_relation(sentences: Sentences, relations: Collection[str]) -> BoolArray:
    return _read_column(sentences, "deprel").map_symbols(relations.__contains__)


def _read_column(sentences: Sentences, name: Column) -> Categorical:
    """Return a column without the subtypes and features that the scorer ignores."""
    column = sentences.column(name) or sentences.table.get_column(name)
    normalisers: dict[Column, Callable[[str], str]] = {
        "deprel": lambda relation: relation.partition(":")[0],
        "feats": _select_universal_features,
    }
    normalise = normalisers.get(name, str)
    return column.rename_symbols([normalise(str(text)) for text in column.vocabulary])


def _select_universal_features(features: str) -> str:
    return "|".join(
        sorted(item for item in features.split("|") if item.split("=")[0] in _UNIVERSAL_FEATURES)
    )


def _compute_f1(is_correct: BoolArray, expected_count: int, predicted_count: int) -> float:
    return compute_precision_recall(
        int(is_correct.sum()), expected_count=expected_count, predicted_count=predicted_count
    ).f1


def _compare_phrases(
    gold: Chunks,
    predicted: Chunks,
    gold_spans: list[tuple[int, int, str]],
    predicted_spans: list[tuple[int, int, str]],
) -> Metrics:
    """Score all typed phrases, and then those of each type."""
    if _has_phrase_types(gold) and not _has_phrase_types(predicted):
        return {}
    metrics: Metrics = {**compare_sets(gold_spans, predicted_spans).to_dict("chunk_")}
    spans_by_kind: dict[str, tuple[list[object], list[object]]] = {}
    for side, spans in enumerate((gold_spans, predicted_spans) if _has_phrase_types(gold) else ()):
        for span in spans:
            spans_by_kind.setdefault(span[2], ([], []))[side].append(span)
    for kind, sides in sorted(spans_by_kind.items()):
        scores = compare_sets(*sides).to_dict("chunk_")
        metrics |= {f"{name}:{kind}": value for name, value in scores.items()}
    return metrics


def _has_phrase_types(chunks: Chunks) -> bool:
    return list(chunks.kinds.vocabulary) != [UNLABELLED]


def _collect_segments(chunks: Chunks) -> set[tuple[int, int]]:
    starts, ends = chunks.find_segments()
    return set(zip(starts.tolist(), ends.tolist(), strict=True))
