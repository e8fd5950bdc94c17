"""A character-level language model, optionally interpolated with Kneser-Ney n-grams."""

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from syntagma.core.arrays import Float64Array, Int32Array
from syntagma.core.errors import InputError, quote_value
from syntagma.core.model_state import ModelState, check_integrity
from syntagma.core.results import (
    CountOption,
    Metrics,
    ResultTable,
    Samples,
    check_sample_count,
    check_test_set_size,
    compute_perplexity,
)
from syntagma.core.rng import SeedOption, create_rng
from syntagma.core.symbols import UNKNOWN_CODE, Vocabulary, to_code_points
from syntagma.core.validation import check_not_a_path
from syntagma.model import ModelContents
from syntagma.ngrams.algorithms import backoff
from syntagma.ngrams.algorithms.trie import Trie, add_boundary_markers
from syntagma.recurrent.algorithms import model_selection, sequence_batch
from syntagma.recurrent.algorithms.hyperparameters import Hyperparameters, compute_update_count
from syntagma.recurrent.algorithms.sequence_batch import SequenceBatch
from syntagma.recurrent.algorithms.trainer import TrainingConfig
from syntagma.recurrent.algorithms.weights import Weights
from syntagma.recurrent.io.readers import Text, TextData, read_text
from syntagma.recurrent.models.base import Network
from syntagma.recurrent.options import Options

MAX_CHARACTERS = 10_000

_NGRAM_ORDER = 7
_NETWORK_WEIGHT = 0.7
_SAMPLE_STEP_COUNT = 5_000
_MAX_LINE_LENGTH = 2_000
_NORMAL_FORMS = ("NFC", "NFD", "")


@dataclass(frozen=True, eq=False, repr=False)
class TextNetwork(Network):
    """A character-level language model. With `counts`, it is mixed with an n-gram model."""

    # The Unicode normal form that all the training text was in, if any.
    form: str
    counts: Trie | None

    _kinds = ("text",)
    read = staticmethod(read_text)

    def store(self) -> ModelContents:
        settings, arrays = super().store()
        own_settings = {"form": self.form, "order": self.counts.order if self.counts else 0}
        return settings | own_settings, arrays | (self.counts.store() if self.counts else {})

    @staticmethod
    def _restore_fields(
        stored: ModelState, weights: Weights, symbols: Vocabulary
    ) -> tuple[Any, ...]:
        form = stored.get_setting("form", str)
        order = stored.get_setting("order", int)
        are_characters = all(isinstance(symbol, str) and len(symbol) == 1 for symbol in symbols)
        check_integrity(are_characters and "\n" in symbols, "its character set is malformed")
        check_integrity(form in _NORMAL_FORMS, "its Unicode normal form is unknown")
        check_integrity(
            weights.output_count == len(symbols) + 1, "its outputs do not match its characters"
        )
        check_integrity(order in (0, _NGRAM_ORDER), f"its n-gram order is not {_NGRAM_ORDER}")
        counts = Trie.restore(stored, 1, order, weights.output_count) if order else None
        return (form, counts)

    def summary(self) -> str:
        mixed = f", mixed with a {_NGRAM_ORDER}-gram model" if self.counts else ""
        return f"{self.name} that predicts {len(self.symbols):,} characters{mixed}"

    def predict(self, text: TextData) -> list[str]:
        """Predict the character after each line, from the network alone.

        Parameters
        ----------
        text : Text, str or iterable of str
            A text, or its lines.

        Returns
        -------
        list of str
            The most probable next character for each line.
        """
        batch = self._encode_lines(text)
        predictions = sequence_batch.compute_logits(self.weights, batch, batch.last_steps)[
            :, :-1
        ].argmax(axis=1)
        return self.symbols.decode(predictions.astype(np.int32))

    def predict_rows(self, text: TextData) -> ResultTable:
        return ResultTable(next=self.predict(text))

    def score(self, text: TextData) -> Float64Array:
        """Compute the natural-log probability of each line, given the lines before it.

        Parameters
        ----------
        text : Text, str or iterable of str
            A text, or its lines.

        Returns
        -------
        numpy.ndarray
            A log probability for each line, including its newline.
        """
        codes = self._encode_text(text)
        starts = np.flatnonzero(np.append(True, codes[:-1] == self._newline)[: len(codes)])
        return np.add.reduceat(self._compute_log_probabilities(codes), starts)

    def score_rows(self, text: TextData) -> ResultTable:
        return ResultTable(score=self.score(text))

    def evaluate(self, text: TextData) -> Metrics:
        """Measure the perplexity of a text.

        Parameters
        ----------
        text : Text, str or iterable of str
            A text, or its lines.

        Returns
        -------
        dict
            "perplexity", "bits_per_symbol", "symbols" and "unknown_symbols".
        """
        codes = self._encode_text(text)
        check_test_set_size(len(codes), "characters")
        unknown = int(np.count_nonzero(codes == UNKNOWN_CODE))
        sizes = {"symbols": len(codes), "unknown_symbols": unknown}
        return compute_perplexity(self._compute_log_probabilities(codes).sum(), len(codes)) | sizes

    def sample(self, *, count: CountOption = 10, seed: SeedOption = 0) -> Samples:
        """Generate lines from the network alone.

        Parameters
        ----------
        count : int, default=10
            The number of lines.
        seed : int, default=0
            The random seed.

        Returns
        -------
        Samples
            A list of lines.
        """
        check_sample_count(count)
        rows = self._sample_sequences(count, self._newline, _MAX_LINE_LENGTH, create_rng(seed))
        return Samples(["".join(self.symbols.decode(row)) for row in rows], None, "text", str)

    def states(self, text: TextData) -> np.ndarray:
        """Compute the hidden state after each character.

        Parameters
        ----------
        text : Text, str or iterable of str
            A text, or its lines.

        Returns
        -------
        numpy.ndarray
            Activations of shape [character, unit].
        """
        codes = self._encode_text(text)
        batch = SequenceBatch.from_codes(codes, np.array([0, len(codes)]))
        return sequence_batch.compute_states(self.weights, batch)[1:]

    @property
    def _newline(self) -> int:
        return self.symbols.index["\n"]

    @cached_property
    def _backoff(self) -> backoff.Backoff:
        assert self.counts is not None
        return backoff.estimate_backoff(self.counts, "kneser-ney", self.weights.output_count)

    def _encode_text(self, text: TextData) -> Int32Array:
        contents = _get_contents(text)
        form: Any = self.form
        normalised = unicodedata.normalize(form, contents) if form else contents
        return _encode_characters(normalised, self.symbols)

    def _encode_lines(self, text: TextData) -> SequenceBatch:
        codes = self._encode_text(text)
        is_end = codes == self._newline
        ends = np.flatnonzero(np.append(is_end[:-1], True)[: len(codes)])
        return SequenceBatch.from_codes(codes[~is_end], np.append(0, np.cumsum(~is_end)[ends]))

    def _compute_log_probabilities(self, codes: Int32Array) -> Float64Array:
        offsets = np.array([0, len(codes)])
        batch = _build_batch(codes, offsets, len(self.symbols))
        network_scores = sequence_batch.compute_log_probabilities(self.weights, batch)[:-1]
        if self.counts is None:
            return network_scores
        framed = add_boundary_markers(
            np.where(codes == UNKNOWN_CODE, np.int32(len(self.symbols)), codes), offsets
        )
        ngram_scores = backoff.score_symbols(self._backoff, 0, _NGRAM_ORDER, framed)[1:-1]
        mixed: Float64Array = np.logaddexp(
            network_scores + math.log(_NETWORK_WEIGHT), ngram_scores + math.log(1 - _NETWORK_WEIGHT)
        )
        return mixed


def learn(data: Any, mix: bool, options: Options, rng: np.random.Generator) -> TextNetwork:
    if not (text := _get_contents(data)).strip():
        raise InputError("there is no text to learn from")
    form = next(f for f in _NORMAL_FORMS if not f or unicodedata.is_normalized(f, text))  # type: ignore[arg-type]
    symbols = Vocabulary(tuple(sorted({*text, "\n"})))
    if len(symbols) > MAX_CHARACTERS:
        message = f"{len(symbols):,} distinct characters are past the limit of {MAX_CHARACTERS:,}"
        raise InputError(message)
    codes = _encode_characters(text, symbols)
    offsets = np.array([0, len(text)])
    # The start state is learned as the state at the start of a line.
    is_newline = codes == symbols.index["\n"]
    chunk_offsets = sequence_batch.split_after_marks(
        is_newline, offsets, max(100, len(text) // 300)
    )
    batch = _build_batch(codes, chunk_offsets, len(symbols))
    units = 256 if len(text) > 200_000 else 128 if len(text) > 20_000 else 64
    config = TrainingConfig(
        compute_update_count(len(text), 12, 800, 300, 12_000),
        lanes=32,
        rate=0.006,
        decay_fraction=2 / 3,
        clip=math.inf,
        weight_decay=0.1,
        dropout=0.3,
        noise_ramp=(0, 0.5),
        l1_ramp=(0, 0.5),
    )
    hyperparameters = Hyperparameters("lstm", units, config).with_options(options)
    if hyperparameters.method != "lstm" and options.get("rate") is None:
        hyperparameters = hyperparameters.with_options({"rate": 0.003})
    weights = hyperparameters.initialise_weights(len(symbols), len(symbols) + 1, rng)
    weights, curve = model_selection.train_with_validation(
        weights, batch, hyperparameters.config, rng
    )
    counts = (
        Trie.count_ngrams(codes, offsets, np.zeros(1, np.int32), 1, _NGRAM_ORDER) if mix else None
    )
    return TextNetwork(
        "text", weights, symbols, curve, batch.slice_steps(0, _SAMPLE_STEP_COUNT), form, counts
    )


def _get_contents(data: Any) -> str:
    check_not_a_path(data, "recurrent")
    if isinstance(data, Text):
        return data.contents
    if isinstance(data, str):
        return data.replace("\r\n", "\n")
    lines = list(data) if isinstance(data, Iterable) else [data]
    if not all(isinstance(line, str) for line in lines):
        raise InputError(f"{quote_value(repr(data))} is not text, or lines of text")
    return "".join(line.rstrip("\r\n") + "\n" for line in lines)


def _encode_characters(text: str, symbols: Vocabulary) -> Int32Array:
    points = to_code_points(text)
    known = to_code_points("".join(map(str, symbols)))
    table = np.full(max(points.max(initial=0), known.max()) + 1, UNKNOWN_CODE, np.int32)
    table[known] = np.arange(len(known))
    codes: Int32Array = table[points]
    return codes


def _build_batch(codes: Int32Array, offsets: np.ndarray, unknown: int) -> SequenceBatch:
    """Target the next character. There is no end symbol, and `unknown` is one more output."""
    return SequenceBatch.from_codes(codes, offsets).with_next_symbol_targets(
        end=UNKNOWN_CODE, unknown=unknown
    )
