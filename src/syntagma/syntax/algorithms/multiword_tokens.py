"""Splitting multiword tokens, such as `don't`, `Anna's` and `del`, into syntactic words."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, repeat

import numpy as np

from syntagma.core.arrays import Int64Array
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.parallel import split_range
from syntagma.core.symbols import SymbolSequences
from syntagma.model import ModelContents
from syntagma.syntax.algorithms import hyperparameters
from syntagma.syntax.algorithms.edit_scripts import Rewriter
from syntagma.syntax.algorithms.token_features import (
    ORTHOGRAPHIC_COLUMNS,
    TokenFeatures,
    normalise_forms,
)

_EXPANDER = "expander"
_BLOCK_TOKENS = 10_000


@dataclass(frozen=True)
class MultiwordTokens:
    """`expander` rewrites a token as tab-separated words, and is `None` if none ever splits.

    A model of format version 1 has `splits` and `suffixes` instead.
    """

    expander: Rewriter | None
    # Whether the treebank writes multiword tokens as ranges, such as `1-2`.
    uses_ranges: bool
    # The most frequent split of each multiword token, and the exceptions to `suffixes`.
    splits: dict[str, list[str]]
    suffixes: tuple[str, ...]

    @classmethod
    def learn(
        cls,
        tokens: list[str],
        words: list[str],
        offsets: Int64Array,
        random: np.random.Generator,
        *,
        uses_ranges: bool,
    ) -> MultiwordTokens:
        """Learn from an alignment: token `i` consists of `words[offsets[i]:offsets[i + 1]]`."""
        if np.diff(offsets).max(initial=0) < 2:
            return cls(None, uses_ranges, {}, ())
        keys, words = normalise_forms(tokens), normalise_forms(words)
        counts = Counter(
            (key, key if end - start < 2 else "\t".join(words[start:end]))
            for key, (start, end) in zip(keys, pairwise(offsets.tolist()), strict=True)
        )
        examples = {(key, ""): output for (key, output), _ in reversed(counts.most_common())}
        features = _extract_features([key for key, _ in examples])
        expander = Rewriter.learn(
            hyperparameters.EXPANDER, examples, features, random, truncates=False
        )
        return cls(expander, uses_ranges, {}, ())

    def split_tokens(self, tokens: list[str]) -> dict[str, list[str]]:
        """Return the words, in its letter case, of each of `tokens` that has several."""
        keys = normalise_forms(tokens)
        splits = self._expand(self.expander, keys) if self.expander else self._look_up(keys)
        return {
            token: cased
            for token, key in zip(tokens, keys, strict=True)
            if key in splits
            and all(splits[key])
            and (cased := self._restore_case(token, key, splits[key]))
        }

    def _expand(self, expander: Rewriter, keys: list[str]) -> dict[str, list[str]]:
        examples, (prefixes, suffixes) = expander.inventory.examples, self._splitting_affixes
        outputs = dict(zip(keys, map(examples.get, zip(keys, repeat(""))), strict=True))
        unseen = [
            key
            for key, output in outputs.items()
            if output is None and (key.startswith(prefixes) or key.endswith(suffixes))
        ]
        for block in split_range(len(unseen), _BLOCK_TOKENS):
            entries = [(key, "") for key in unseen[block]]
            predicted = expander.predict(entries, _extract_features(unseen[block]))
            outputs.update(zip(unseen[block], predicted, strict=True))
        return {key: text.split("\t") for key, text in outputs.items() if text and "\t" in text}

    @cached_property
    def _splitting_affixes(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Prefixes and suffixes, one of which a token has if any script changes it."""
        scripts = self.expander.inventory.scripts[1:] if self.expander else []
        prefixes = {script.old_prefix for script in scripts if not script.old_suffix}
        return tuple(prefixes), tuple({script.old_suffix for script in scripts} - {""})

    def _look_up(self, keys: list[str]) -> dict[str, list[str]]:
        splits = {key: self.splits[key] for key in keys if key in self.splits}
        for key in keys:
            if key not in splits and key.endswith(self.suffixes):
                suffix = max(filter(key.endswith, self.suffixes), key=len)
                splits[key] = [key.removesuffix(suffix).rstrip(), suffix]
        return {key: words for key, words in splits.items() if len(words) > 1}

    def _restore_case(self, token: str, key: str, words: list[str]) -> list[str] | None:
        """Return `None` if `words` do not add up to `token`, and no range line could hold it."""
        if "".join(words) == key and len(key) == len(token):
            offsets = accumulate(map(len, words), initial=0)
            return [token[start:end] for start, end in pairwise(offsets)]
        if not self.uses_ranges:
            return None
        if token.isupper():
            return [word.upper() for word in words]
        return [words[0].capitalize(), *words[1:]] if token[0].isupper() else words

    def store(self) -> ModelContents:
        settings, arrays = self.expander.store(_EXPANDER) if self.expander else ({}, {})
        settings |= {"contractions": self.splits, "endings": self.suffixes}
        return settings | {"ranges": self.uses_ranges}, arrays

    @classmethod
    def restore(cls, stored: ModelState) -> MultiwordTokens:
        splits, suffixes = (
            stored.get_setting("contractions", dict),
            stored.get_setting("endings", list),
        )
        well_formed = all(
            isinstance(words, list) and words and all(isinstance(word, str) for word in words)
            for words in [*splits.values(), [*suffixes, ""]]
        )
        check_integrity(well_formed, "its contractions are malformed")
        expander = None
        if f"{_EXPANDER}_templates" in stored.settings:
            expander = Rewriter.restore(stored, _EXPANDER, ORTHOGRAPHIC_COLUMNS, truncates=False)
        return cls(expander, stored.get_setting("ranges", bool), splits, tuple(suffixes))


def _extract_features(tokens: list[str]) -> TokenFeatures:
    return TokenFeatures.from_words(SymbolSequences.from_lists([tokens]))
