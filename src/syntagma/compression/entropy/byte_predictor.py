"""Prediction of whole bytes from matches and run models, in the manner of LZP (Bloom, 1996).

Most bytes of a structured file are nearly deterministic. One hit-or-miss flag then replaces several
mixed bits, which is the main source of speed. The fast prediction uses two sources; the full
prediction selects among five.
"""

import numpy as np

from syntagma.compression.entropy.arithmetic_coder import PROBABILITY_ONE
from syntagma.compression.entropy.logistic import (
    MAX_LOGIT,
    get_probability,
    squash_logit,
    update_estimate,
)
from syntagma.compression.entropy.match_model import (
    CONFIDENCE_LEVELS,
    NO_BYTE,
    predict_byte,
    quantise_confidence,
)
from syntagma.compression.entropy.mixer import KIND_COUNT
from syntagma.core.jit.intrinsics import hash_integers, prefetch
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.jit.structs import Struct, define_struct

# Candidates come from three matches, and from the byte that last followed each of two keys.
SOURCE_COUNT = 5

_MATCH_COUNT = 3
_FEATURE_COUNT = SOURCE_COUNT + 3
_FEATURE_VALUES = 1 << 12
_MAX_RUNS = 1 << 20
_FAST_CONTEXTS = KIND_COUNT * CONFIDENCE_LEVELS * 2 * CONFIDENCE_LEVELS
_LEARNING_RATE, _MAX_WEIGHT = 64, 30_000
_AGREES, _DIFFERS, _ABSTAINS = range(3)

_RUN = np.dtype([(name, np.uint8) for name in ("checksum", "byte", "length", "change_count")])

BYTE_PREDICTOR = define_struct(
    # Set by the lexer: the symbol kind, two high-order contexts, and the byte that it expects.
    kind=int,
    keys=(np.int64, SOURCE_COUNT - _MATCH_COUNT),
    expected=int,
    fast_prediction=int,
    fast_context=int,
    prediction=int,
    logit=int,
    # A bit for each source whose candidate is the prediction, and whether any source differs.
    agreement_mask=int,
    has_conflict=int,
    candidates=(np.int64, SOURCE_COUNT),
    confidences=(np.int64, SOURCE_COUNT),
    features=(np.int64, _FEATURE_COUNT),
    # Adaptive estimates: the fast prediction's hit rate, and each source's when sources differ.
    fast_estimates=(np.int32, _FAST_CONTEXTS),
    reliability=(np.int32, (KIND_COUNT, SOURCE_COUNT, CONFIDENCE_LEVELS)),
    # Logistic regression: the prediction's logit is the sum of one weight per feature.
    weights=(np.int16, (_FEATURE_COUNT, _FEATURE_VALUES)),
    mask=int,
    runs=(_RUN, _MAX_RUNS),
)


def init_byte_predictor(predictor: Struct, run_bits: int) -> None:
    predictor.mask = min(1 << run_bits, _MAX_RUNS) - 1


@tight_kernel
def _get_run(predictor: Struct, key: int) -> Struct:
    """Return the run model of `key`, which is reset if its checksum differs."""
    run = predictor.runs[(key >> 8) & predictor.mask & (_MAX_RUNS - 1)]
    if run.checksum != key & 255:
        run.checksum = key & 255
        run.length = 0
        run.change_count = 0
    return run


@tight_kernel
def _update_run(run: Struct, byte: int) -> None:
    if run.byte != byte and run.length:
        run.length = 0
        run.change_count = min(run.change_count + 1, 3)
    run.byte, run.length = byte, min(run.length + 1, 63)


@tight_kernel
def predict_fast(predictor: Struct, history: Struct) -> int:
    """Set `fast_prediction` from the first key and the match, and return its probability."""
    run = _get_run(predictor, predictor.keys[0])
    match_byte = predict_byte(history, history.match)
    predictor.fast_prediction = run.byte if run.length else match_byte & 255
    context = predictor.kind * CONFIDENCE_LEVELS + quantise_confidence(run.length, run.change_count)
    context = context * 2 + (match_byte == predictor.fast_prediction)
    match_confidence = quantise_confidence(history.match.run_length, history.match.miss_count)
    context = context * CONFIDENCE_LEVELS + match_confidence
    predictor.fast_context = context
    return get_probability(predictor.fast_estimates[context & (_FAST_CONTEXTS - 1)])


@tight_kernel
def update_fast(predictor: Struct, byte: int) -> None:
    index = predictor.fast_context & (_FAST_CONTEXTS - 1)
    is_hit = int(byte == predictor.fast_prediction)
    predictor.fast_estimates[index] = update_estimate(predictor.fast_estimates[index], is_hit)
    _update_run(_get_run(predictor, predictor.keys[0]), byte)


@tight_kernel
def prefetch_runs(predictor: Struct) -> None:
    prefetch(predictor.runs, (predictor.keys[1] >> 8) & predictor.mask)


@tight_kernel
def predict_full(predictor: Struct, history: Struct, excluded_byte: int) -> None:
    """Set `prediction` to the most reliable candidate, and `logit` to its log-odds of a hit."""
    _gather_candidates(predictor, history)
    kind = predictor.kind & (KIND_COUNT - 1)
    candidates = predictor.candidates
    confidences = predictor.confidences
    prediction, best_reliability = 0, -(1 << 32)
    for source in range(SOURCE_COUNT):
        confidence = confidences[source] & (CONFIDENCE_LEVELS - 1)
        reliability = predictor.reliability[kind, source, confidence]
        candidates[source] = NO_BYTE if candidates[source] == excluded_byte else candidates[source]
        if candidates[source] != NO_BYTE and reliability > best_reliability:
            prediction = candidates[source]
            best_reliability = reliability
    agreement_mask = 0
    has_conflict = False
    features = predictor.features
    for source in range(SOURCE_COUNT):
        agrees = candidates[source] == prediction
        vote = _ABSTAINS if candidates[source] == NO_BYTE else _AGREES if agrees else _DIFFERS
        features[source] = (kind * 3 + vote) * CONFIDENCE_LEVELS + confidences[source]
        agreement_mask |= agrees << source
        has_conflict |= vote == _DIFFERS
    features[SOURCE_COUNT] = hash_integers(kind, agreement_mask, prediction)
    features[SOURCE_COUNT + 1] = hash_integers(predictor.keys[1] + prediction)
    features[SOURCE_COUNT + 2] = hash_integers(kind, history.recent & 0xFFFF, prediction)
    total = 0
    for feature in range(_FEATURE_COUNT):
        total += predictor.weights[feature, features[feature] & (_FEATURE_VALUES - 1)]
    predictor.prediction = prediction
    predictor.agreement_mask = agreement_mask
    predictor.has_conflict = has_conflict
    predictor.logit = max(-MAX_LOGIT, min(total >> 3, MAX_LOGIT))


@tight_kernel
def _gather_candidates(predictor: Struct, history: Struct) -> None:
    candidates = predictor.candidates
    confidences = predictor.confidences
    aligned_match, related_match = history.aligned_match, history.related_match
    candidates[0] = predict_byte(history, history.match)
    candidates[1] = predict_byte(history, aligned_match)
    candidates[2] = predictor.expected
    confidences[0] = quantise_confidence(history.match.run_length, history.match.miss_count)
    confidences[1] = quantise_confidence(aligned_match.run_length, aligned_match.miss_count)
    confidences[2] = quantise_confidence(related_match.run_length, related_match.miss_count)
    for source in range(_MATCH_COUNT, SOURCE_COUNT):
        run = _get_run(predictor, predictor.keys[source - _MATCH_COUNT])
        candidates[source] = run.byte if run.length else NO_BYTE
        confidences[source] = quantise_confidence(run.length, run.change_count)


@tight_kernel
def update_full(predictor: Struct, history: Struct, byte: int) -> None:
    error = (byte == predictor.prediction) * PROBABILITY_ONE - squash_logit(predictor.logit)
    # Stochastic rounding, so that errors smaller than one step still accumulate.
    dither = hash_integers(history.length) & (PROBABILITY_ONE - 1)
    step = (error * _LEARNING_RATE + dither) // PROBABILITY_ONE
    for feature in range(_FEATURE_COUNT if step else 0):
        index = predictor.features[feature] & (_FEATURE_VALUES - 1)
        # The hashed features are rarer, so they learn faster.
        weight = predictor.weights[feature, index] + (step if feature < SOURCE_COUNT else 3 * step)
        predictor.weights[feature, index] = max(-_MAX_WEIGHT, min(weight, _MAX_WEIGHT))
    reliability = predictor.reliability[predictor.kind & (KIND_COUNT - 1)]
    for source in range(SOURCE_COUNT if predictor.has_conflict else 0):
        candidate = predictor.candidates[source]
        index = predictor.confidences[source] & (CONFIDENCE_LEVELS - 1)
        if candidate != NO_BYTE:
            is_hit = int(candidate == byte)
            reliability[source, index] = update_estimate(reliability[source, index], is_hit)
    update_fast(predictor, byte)
    _update_run(_get_run(predictor, predictor.keys[1]), byte)
