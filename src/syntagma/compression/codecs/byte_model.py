"""The context-mixing model of a block of bytes. Each format's lexer supplies its contexts.

A byte is coded by the first of three stages that succeeds: a hit flag for the fast prediction, a
hit flag for the full prediction, and mixed binary decisions down the alphabet tree.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from syntagma.compression.entropy.arithmetic_coder import (
    CODER,
    PROBABILITY_ONE,
    check_payload,
    code_bit,
    code_uniform,
    finish_encoding,
    init_coder,
)
from syntagma.compression.entropy.binarisation import ALPHABET, init_alphabet
from syntagma.compression.entropy.bit_predictor import (
    BIT_PREDICTOR,
    MAX_CONTEXTS,
    acquire_slots,
    code_node,
    init_bit_predictor,
    prefetch_slots,
)
from syntagma.compression.entropy.byte_predictor import (
    BYTE_PREDICTOR,
    SOURCE_COUNT,
    init_byte_predictor,
    predict_fast,
    predict_full,
    prefetch_runs,
    update_fast,
    update_full,
)
from syntagma.compression.entropy.logistic import (
    STRETCH,
    get_probability,
    squash_logit,
    update_estimate,
)
from syntagma.compression.entropy.match_model import (
    CONFIDENCE_LEVELS,
    HISTORY,
    NO_BYTE,
    append_byte,
    find_matches,
    init_history,
)
from syntagma.compression.entropy.mixer import KIND_COUNT, MAX_SELECTORS
from syntagma.compression.interface import CodecSettings, ProgressCallback, iter_chunks
from syntagma.core.arrays import UInt8Array
from syntagma.core.jit.intrinsics import hash_integers
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, allocate_struct, allocate_struct_bytes, define_struct
from syntagma.core.parallel import split_range

NOT_CODED = -1

_PREDICTION = SOURCE_COUNT
_ACCURACY_CONTEXTS = KIND_COUNT * CONFIDENCE_LEVELS
_MIN_TABLE_BITS = 12
_COPY_CHUNK_BYTES = 1 << 18


class _Level(NamedTuple):
    # The thresholds from which the fast and the full prediction are coded as a hit flag.
    min_fast_probability: int
    min_full_logit: int
    max_contexts: int
    selector_count: int
    # Table sizes: the binary logarithm of the number of entries per unpredictable byte.
    match_bits: int
    run_bits: int
    slot_bits: int


_DEFAULT_LEVEL = _Level(
    min_fast_probability=PROBABILITY_ONE - 192,
    min_full_logit=1100,
    max_contexts=MAX_CONTEXTS,
    selector_count=MAX_SELECTORS,
    match_bits=2,
    run_bits=0,
    slot_bits=4,
)
_FAST_LEVEL = _Level(
    min_fast_probability=PROBABILITY_ONE - 1500,
    min_full_logit=384,
    max_contexts=5,
    selector_count=2,
    match_bits=0,
    run_bits=-2,
    slot_bits=0,
)
_LEVELS = (_DEFAULT_LEVEL, _FAST_LEVEL)

_MODEL = define_struct(
    min_fast_probability=int,
    min_full_logit=int,
    # The fast prediction if its flag was a miss, and whether the full prediction's flag was.
    excluded_byte=int,
    is_miss=int,
    # A low-cardinality context from the lexer, which selects mixer weights.
    selector=int,
    # Each source's candidate and then the prediction, with adaptive estimates of their accuracy.
    candidates=(np.int64, SOURCE_COUNT + 1),
    accuracy_contexts=(np.int64, SOURCE_COUNT + 1),
    accuracies=(np.int32, (SOURCE_COUNT + 1, _ACCURACY_CONTEXTS)),
    alphabet=ALPHABET,
    byte_predictor=BYTE_PREDICTOR,
    bit_predictor=BIT_PREDICTOR,
    history=HISTORY,
    # Last, so that a copy can omit it.
    coder=CODER,
)
_CODER_OFFSET = _MODEL.itemsize - CODER.itemsize


type _CodeBytes = Callable[[Struct, Struct, UInt8Array, int], None]


class CodingState(NamedTuple):
    """A model and its lexer, which have coded the first `model.history.length` bytes."""

    model: Struct
    lexer: Struct
    code_bytes: _CodeBytes

    def encode_until(self, text: bytes, progress_callback: ProgressCallback) -> bytes:
        """Encode the rest of `text`, which starts with the history, and return the payload."""
        self._code_until(text, progress_callback)
        return finish_encoding(self.model.coder)

    def decode_next(self, length: int, progress_callback: ProgressCallback) -> bytes:
        start = self.model.history.length
        self._code_until(bytes(start + length), progress_callback)
        return bytes(self.model.history.text[start : start + length].data)

    def fork(self, payload: bytes | None) -> CodingState:
        """Return a copy with a new coder, which decodes `payload`, or encodes if it is `None`."""
        model = _copy_struct(self.model, _CODER_OFFSET)
        init_coder(model.coder, payload)
        return CodingState(model, _copy_struct(self.lexer, self.lexer.nbytes), self.code_bytes)

    def _code_until(self, text: bytes, progress_callback: ProgressCallback) -> None:
        source, start = np.frombuffer(text, np.uint8), int(self.model.history.length)
        for chunk in iter_chunks(len(text) - start, progress_callback):
            self.code_bytes(self.model, self.lexer, source, start + chunk.stop)
            check_payload(self.model.coder)


class ContextMixingCodec(NamedTuple):
    """A lexer's record type, and the kernel that codes a block with it up to a given offset."""

    lexer_type: np.dtype[np.void]
    code_bytes: _CodeBytes

    def encode(
        self, block: bytes, settings: CodecSettings, progress_callback: ProgressCallback
    ) -> bytes:
        state = self.create_state(block, None, fast=settings.fast)
        return state.encode_until(block, progress_callback)

    def decode(self, payload: bytes, length: int, progress_callback: ProgressCallback) -> bytes:
        return self.create_state(b"", payload).decode_next(length, progress_callback)

    def create_state(
        self, block: bytes, payload: bytes | None, *, fast: bool = False
    ) -> CodingState:
        """Code the level and the alphabet: those of `payload`, or else `fast` and `block`'s."""
        model = allocate_struct(_MODEL)
        init_coder(model.coder, payload)
        level = _LEVELS[code_uniform(model.coder, int(fast), len(_LEVELS))]
        table_bits = init_alphabet(model.alphabet, model.coder, np.frombuffer(block, np.uint8))
        table_bits = max(table_bits, _MIN_TABLE_BITS)
        model.min_fast_probability = level.min_fast_probability
        model.min_full_logit = level.min_full_logit
        init_history(model.history, table_bits + level.match_bits)
        init_byte_predictor(model.byte_predictor, table_bits + level.run_bits)
        init_bit_predictor(
            model.bit_predictor,
            table_bits + level.slot_bits,
            level.max_contexts,
            level.selector_count,
        )
        return CodingState(model, allocate_struct(self.lexer_type), self.code_bytes)


def _copy_struct(struct: Struct, end: int) -> Struct:
    """Copy the first `end` bytes, except for pages of zeros, which then use no memory."""
    source, target = np.frombuffer(struct, np.uint8), allocate_struct_bytes(struct.dtype)
    for chunk in split_range(end, _COPY_CHUNK_BYTES):
        if source[chunk].max():
            target[chunk] = source[chunk]
    return target.view(struct.dtype, np.recarray)[0]


@tight_kernel
def code_fast_path(model: Struct, byte: int) -> int:
    """Return the byte if a confident fast prediction hits, and otherwise `NOT_CODED`."""
    byte_predictor = model.byte_predictor
    model.excluded_byte = NO_BYTE
    probability = predict_fast(byte_predictor, model.history)
    if probability >= model.min_fast_probability:
        if code_bit(model.coder, int(byte == byte_predictor.fast_prediction), probability):
            update_fast(byte_predictor, byte_predictor.fast_prediction)
            append_byte(model.history, byte_predictor.fast_prediction)
            return int(byte_predictor.fast_prediction)
        model.excluded_byte = byte_predictor.fast_prediction
    prefetch_runs(byte_predictor)
    return NOT_CODED


@tight_kernel
def code_slow_path(model: Struct, byte: int) -> int:
    """Code a byte that the fast path did not. The bit predictor's contexts must be set."""
    byte_predictor = model.byte_predictor
    # The prefetch completes while the full prediction is computed.
    prefetch_slots(model.bit_predictor, model.alphabet.root)
    predict_full(byte_predictor, model.history, model.excluded_byte)
    prediction, logit = byte_predictor.prediction, byte_predictor.logit
    # `is_miss` is read only by `_code_bits`, which a coded flag reaches only if it was a miss.
    model.is_miss = logit >= model.min_full_logit
    if model.is_miss and code_bit(model.coder, int(byte == prediction), squash_logit(logit)):
        byte = prediction
    else:
        byte = _code_bits(model, byte)
    update_full(byte_predictor, model.history, byte)
    append_byte(model.history, byte)
    find_matches(model.history)
    return byte


@tight_kernel
def _code_bits(model: Struct, byte: int) -> int:
    """Code `byte` as its path down the alphabet tree."""
    selector_values = model.bit_predictor.mixer.selector_values
    kind = model.bit_predictor.kind
    recent = model.history.recent
    confidence = 15 if model.is_miss else max(0, min((model.byte_predictor.logit >> 7) + 4, 14))
    selector_values[7] = hash_integers(recent & 0xFFFF)
    prediction = model.byte_predictor.prediction
    min_byte = model.alphabet.min_byte
    threshold = model.alphabet.root
    active_mask = _init_candidates(model)
    depth = node = 0
    while threshold:
        if depth % 4 == 0:
            if depth:
                prefetch_slots(model.bit_predictor, threshold)
            acquire_slots(model.bit_predictor)
            node = 1
        model.accuracy_contexts[_PREDICTION] = confidence * 8 + min(depth, 7)
        ones_mask = _set_candidate_inputs(model, active_mask, threshold) if active_mask else 0
        selector_values[2] = hash_integers(prediction << 9 | threshold << 1 | model.is_miss)
        active_confidence = confidence + 1 if active_mask >> _PREDICTION else 0
        selector_values[3] = active_confidence * 8 + min(depth, 7)
        selector_values[4] = kind * 256 + threshold
        selector_values[5] = hash_integers(model.selector + threshold)
        selector_values[6] = hash_integers((recent & 255) << 8 | threshold)
        selector_values[8] = kind * 32 + (active_mask & 31)
        # A missed prediction inflates the counts on its side of the threshold.
        case = (model.is_miss & active_mask >> _PREDICTION) << (prediction >= threshold)
        bit = code_node(model.bit_predictor, model.coder, node, case, int(byte >= threshold))
        if active_mask:
            active_mask = _update_candidates(model, active_mask, ones_mask if bit else ~ones_mask)
        min_byte = threshold if bit else min_byte
        node, depth = 2 * node + bit, depth + 1
        threshold = np.int64(model.alphabet.children[threshold & 255, bit])
    return int(min_byte)


@tight_kernel
def _init_candidates(model: Struct) -> int:
    """Copy the candidates into `model`, and return a bit mask of those not yet excluded."""
    byte_predictor = model.byte_predictor
    active_mask = 1 << _PREDICTION
    for source in range(SOURCE_COUNT):
        active_mask |= (byte_predictor.candidates[source] != NO_BYTE) << source
        model.candidates[source] = byte_predictor.candidates[source]
        confidence = byte_predictor.confidences[source]
        model.accuracy_contexts[source] = model.bit_predictor.kind * CONFIDENCE_LEVELS + confidence
    model.candidates[_PREDICTION] = byte_predictor.prediction
    return int(active_mask & ~byte_predictor.agreement_mask if model.is_miss else active_mask)


@tight_kernel
def _set_candidate_inputs(model: Struct, active_mask: int, threshold: int) -> int:
    """Set a mixer input for each active candidate, and return the mask of those that predict 1."""
    inputs, ones_mask = model.bit_predictor.mixer.inputs, 0
    for source in range(SOURCE_COUNT + 1):
        predicted_bit = int(model.candidates[source] >= threshold)
        context = model.accuracy_contexts[source] & (_ACCURACY_CONTEXTS - 1)
        accuracy = get_probability(model.accuracies[source, context])
        is_active = active_mask >> source & 1
        sign = 2 * predicted_bit - 1
        inputs[source] = is_active * sign * STRETCH[accuracy >> 4]
        ones_mask |= predicted_bit << source
    return ones_mask


@tight_kernel
def _update_candidates(model: Struct, active_mask: int, correct_mask: int) -> int:
    """Update each active candidate's accuracy, and return the mask of those still correct."""
    for source in range(SOURCE_COUNT + 1):
        context = model.accuracy_contexts[source] & (_ACCURACY_CONTEXTS - 1)
        accuracy = model.accuracies[source, context]
        updated = update_estimate(accuracy, correct_mask >> source & 1)
        model.accuracies[source, context] = updated if active_mask >> source & 1 else accuracy
        model.bit_predictor.mixer.inputs[source] = 0
    return active_mask & correct_mask
