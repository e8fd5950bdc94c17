"""Lemmatisation: a dictionary for the words seen in training, and edit scripts for the others."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from itertools import takewhile
from operator import eq

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array
from syntagma.core.model_state import ModelState
from syntagma.core.symbols import Categorical, compact_codes, factorise_values
from syntagma.model import ModelContents
from syntagma.syntax.algorithms import hyperparameters
from syntagma.syntax.algorithms.edit_scripts import Rewriter, restore_text_rows
from syntagma.syntax.algorithms.token_features import TokenFeatures

_CASING_RULES = ("lower", "copy", "capitalise")

# A form, its tag, and its morphological bundle or "".
type _Analysis = tuple[str, str, str]


@dataclass(frozen=True)
class Lemmatiser:
    """`rewriter` works in lower case, and `casing_rules` has the rule for each tag and shape.

    `exceptions` has the training words for which those two give another lemma.
    """

    rewriter: Rewriter
    casing_rules: dict[tuple[str, str], str]
    exceptions: dict[_Analysis, str]

    @classmethod
    def learn(
        cls,
        token_features: TokenFeatures,
        lemmas: Categorical,
        is_selected: BoolArray,
        random: np.random.Generator,
    ) -> Lemmatiser:
        """Train on the words where `is_selected` holds."""
        token_features = token_features.select_words(np.flatnonzero(is_selected))
        fields, first_words, codes = _find_distinct_analyses(token_features)
        analyses: list[_Analysis] = list(zip(*fields, strict=True))
        lemmas = lemmas.select(is_selected)
        radix = len(lemmas.vocabulary)
        keys, counts = np.unique(codes * np.int64(radix) + lemmas.codes, return_counts=True)
        texts = list(map(str, lemmas.vocabulary))
        pairs = [(key // radix, texts[key % radix]) for key in keys.tolist()]
        lemma_by_analysis = _find_modes(((analyses[code], lemma) for code, lemma in pairs), counts)
        entries = [(_fold_case(form), tag) for form, tag, _ in analyses]
        folded_pairs = ((entries[code], _fold_case(lemma)) for code, lemma in pairs)
        examples = _find_modes(folded_pairs, counts)
        word_by_entry = dict(zip(entries, first_words.tolist(), strict=True))
        rows = token_features.select_words(np.array([word_by_entry[entry] for entry in examples]))
        rewriter = Rewriter.learn(
            hyperparameters.LEMMATISER, examples, rows, random, truncates=True
        )
        valid_rules = [
            ((tag, _classify_casing(form)), rule)
            for (form, tag, _), lemma in lemma_by_analysis.items()
            for rule in _CASING_RULES
            if _apply_casing(rule, form, _fold_case(lemma)) == lemma
        ]
        casing_rules = _find_modes(valid_rules, np.ones(len(valid_rules), np.int64))
        regular = cls(rewriter, casing_rules, {})
        exceptions = {
            (form, tag, bundle): lemma
            for (form, tag, bundle), lemma in lemma_by_analysis.items()
            if regular._restore_case(form, tag, examples[_fold_case(form), tag]) != lemma
        }
        return cls(rewriter, casing_rules, exceptions)

    def predict(self, token_features: TokenFeatures) -> Categorical:
        (forms, tags, bundles), first_words, codes = _find_distinct_analyses(token_features)
        entries = list(zip(_fold_case("\n".join(forms)).split("\n"), tags, strict=True))
        known = list(map(self.rewriter.inventory.examples.get, entries))
        unseen = [index for index, lemma in enumerate(known) if lemma is None]
        predicted = iter(
            self.rewriter.predict(
                [entries[index] for index in unseen],
                token_features.select_words(first_words[unseen]),
            )
        )
        lemmas = [next(predicted) if lemma is None else lemma for lemma in known]
        # Only the rule "capitalise" changes the lemma of a form without capitals.
        capitalised = {tag for (tag, _), rule in self.casing_rules.items() if rule == "capitalise"}
        for index, (form, (folded, tag)) in enumerate(zip(forms, entries, strict=True)):
            if form != folded or tag in capitalised:
                lemmas[index] = self._restore_case(form, tag, lemmas[index])
        analyses = zip(forms, tags, bundles, strict=True)
        return Categorical.from_codes(list(map(self.exceptions.get, analyses, lemmas)), codes)

    def store(self, name: str) -> ModelContents:
        settings, arrays = self.rewriter.store(name)
        settings[f"{name}_casing"] = [(*key, rule) for key, rule in self.casing_rules.items()]
        settings[f"{name}_exceptions"] = [(*key, lemma) for key, lemma in self.exceptions.items()]
        return settings, arrays

    @classmethod
    def restore(cls, stored: ModelState, name: str, columns: Collection[str]) -> Lemmatiser:
        rules = restore_text_rows(stored, f"{name}_casing", 3)
        exceptions = restore_text_rows(stored, f"{name}_exceptions", 4)
        return cls(
            Rewriter.restore(stored, name, columns, truncates=True),
            {(tag, casing): rule for tag, casing, rule in rules},
            {(form, tag, bundle): lemma for form, tag, bundle, lemma in exceptions},
        )

    def _restore_case(self, form: str, tag: str, lemma: str) -> str:
        rule = self.casing_rules.get((tag, _classify_casing(form)), "copy")
        return lemma if rule == "lower" else _apply_casing(rule, form, lemma)


def _find_distinct_analyses(
    token_features: TokenFeatures,
) -> tuple[list[list[str]], Int64Array, Int32Array]:
    """Return each field of the distinct analyses, their first words, and each word's analysis."""
    forms, tags = token_features.columns["form"], token_features.columns["tag"]
    bundles = token_features.columns.get("bundle")
    # A bundle includes its tag.
    finest = bundles or tags
    distinct, codes = compact_codes(forms.codes * np.int64(len(finest.names)) + finest.codes)
    first_words = np.empty(len(distinct), np.int64)
    first_words[codes[::-1]] = np.arange(len(codes))[::-1]
    texts = [
        [column.names[code] for code in column.codes[first_words].tolist()]
        if column
        else [""] * len(first_words)
        for column in (forms, tags, bundles)
    ]
    return texts, first_words, codes


def _find_modes[Key: Hashable](
    pairs: Iterable[tuple[Key, str]], counts: Int64Array
) -> dict[Key, str]:
    """Return the value of each key with the highest total of `counts`. A tie takes the first."""
    distinct, codes = factorise_values(pairs)
    order = np.argsort(-np.bincount(codes, counts), kind="stable")
    return dict(map(distinct.__getitem__, order[::-1].tolist()))


def _fold_case(text: str) -> str:
    """Convert to lower case at the same length: `str.lower` gives two characters for `İ`."""
    return text.replace("İ", "i").lower()


def _classify_casing(form: str) -> str:
    if form.islower():
        return "lower"
    return "title" if form.istitle() else "upper" if form.isupper() else "mixed"


def _apply_casing(rule: str, form: str, lemma: str) -> str:
    if rule == "lower":
        return lemma
    folded, shared_length = _fold_case(form), len(lemma)
    if not folded.startswith(lemma):
        shared_length = sum(takewhile(bool, map(eq, folded, lemma)))
    if rule == "capitalise":
        return (form[0] if shared_length else lemma[:1]).upper() + lemma[1:]
    return form[:shared_length] + lemma[shared_length:]
