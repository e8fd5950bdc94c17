"""Membership queries to any classifier of words, cached and batched by length."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import batched
from typing import Any

import numpy as np

from syntagma.automata.active.discrimination_tree import Word
from syntagma.core.errors import InputError, quote_value, truncate_text
from syntagma.core.io.sequence_files import format_sequence
from syntagma.core.symbols import Symbol, Vocabulary, to_symbol

_BATCH_SYMBOLS = 1 << 15


class BlackBox:
    """Maps words of symbol codes to label codes. `examples` show how to call `function`."""

    def __init__(
        self,
        function: Callable[[Any], Any],
        symbols: Vocabulary,
        examples: list[Word],
        *,
        is_batched: bool = False,
    ) -> None:
        self.labels: dict[Symbol, int] = {}
        self._symbols = symbols
        torch = sys.modules.get("torch")
        if torch and isinstance(function, torch.nn.Module):
            function, is_batched = _wrap_module(torch, function), True
        self._function = function
        has_ids = all(isinstance(symbol, int) for symbol in symbols)
        if is_batched and not has_ids:
            name = next(symbol for symbol in symbols if not isinstance(symbol, int))
            raise InputError(f"a network's symbols must be integer ids, not {quote_value(name)}")
        self._ids = np.array(list(symbols), np.int64 if has_ids else object)
        self._is_batched = is_batched or (has_ids and self._accepts_batch(max(examples, key=len)))
        outputs = self._evaluate(examples)
        is_probability = all(isinstance(value, float) and 0 <= value <= 1 for value in outputs)
        self._threshold = 0.5 if is_probability else 0.0
        self._cache = dict(zip(examples, map(self._encode_output, outputs), strict=True))
        self.has_empty_word = True
        try:
            self([()])
        except InputError:  # Many networks fail at length 0, which the learner needs a label for.
            self.has_empty_word, self._cache[()] = False, 0

    def __call__(self, words: Sequence[Word]) -> list[int]:
        cache = self._cache
        missing = list(dict.fromkeys(word for word in words if word not in cache))
        cache.update(zip(missing, map(self._encode_output, self._evaluate(missing)), strict=True))
        return [cache[word] for word in words]

    def _accepts_batch(self, word: Word) -> bool:
        """Use more rows than columns, so that a function of one word gives another shape."""
        with suppress(InputError):
            self._evaluate_batch([word] * (len(word) + 2))
            return True
        return False

    def _encode_output(self, output: object) -> int:
        if isinstance(output, float):
            if np.isnan(output):
                raise InputError("the network's output is NaN")
            output = output > self._threshold
        label = int(output) if isinstance(output, bool) else to_symbol(output)
        return self.labels.setdefault(label, len(self.labels))

    def _evaluate(self, words: list[Word]) -> list[Any]:
        if not self._is_batched:
            results = (self._call(self._ids[list(word)].tolist(), word) for word in words)
            return [_reduce_scores(np.asarray(result)[None], 1)[0] for result in results]
        groups: dict[int, list[Word]] = defaultdict(list)
        for word in words:
            groups[len(word)].append(word)
        outputs: dict[Word, Any] = {}
        for length, group in groups.items():
            for batch in batched(group, 1 + _BATCH_SYMBOLS // (length + 1), strict=False):
                outputs.update(zip(batch, self._evaluate_batch(batch), strict=True))
        return [outputs[word] for word in words]

    def _evaluate_batch(self, words: Sequence[Word]) -> list[Any]:
        result = self._call(self._ids[np.array(words, np.int64)], words[0])
        return _reduce_scores(np.asarray(result), len(words))

    def _call(self, argument: object, word: Word) -> Any:
        try:
            return self._function(argument)
        except Exception as error:
            text = quote_value(format_sequence(self._symbols[code] for code in word))
            cause = truncate_text(f"{type(error).__name__}: {error}", 300)
            raise InputError(f"the network failed on words like {text}: {cause}") from error


def _reduce_scores(outputs: np.ndarray, word_count: int) -> list[Any]:
    """Return each word's label or its one score. Of several scores, the highest is the label."""
    if outputs.shape[:1] != (word_count,) or outputs.ndim > 2 or not outputs.size:
        expected = f"[{word_count}] or [{word_count}, classes]"
        raise InputError(f"the network's output must have shape {expected}, not {[*outputs.shape]}")
    has_classes = outputs.ndim == 2 and outputs.shape[1] > 1
    values: list[Any] = (outputs.argmax(axis=1) if has_classes else outputs.ravel()).tolist()
    return values


def _wrap_module(torch: Any, module: Any) -> Callable[[np.ndarray], Any]:
    def run_module(symbols: np.ndarray) -> Any:
        was_training = module.training
        try:
            with torch.no_grad():
                output = module.eval()(torch.from_numpy(symbols))
        finally:
            module.train(was_training)
        return (output[0] if isinstance(output, tuple) else output).numpy()

    return run_module
