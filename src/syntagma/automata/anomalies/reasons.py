"""Readable reasons for anomalies."""

from typing import NamedTuple

import numpy as np

from syntagma.automata.algorithms.count_profile import CountProfile, SymbolScores
from syntagma.automata.algorithms.durations import DurationProfile
from syntagma.automata.anomalies.detector import Check, Detector, Evidence
from syntagma.automata.anomalies.encoded_log import EncodedLog
from syntagma.core.arrays import BoolArray, Int64Array
from syntagma.core.errors import format_count, truncate_text
from syntagma.report.units import format_duration

_MAX_SYMBOL_WIDTH = 80


class Reason(NamedTuple):
    text: str
    position: int  # Zero-based. The trace's length denotes its end.


def explain_failures(
    detector: Detector,
    log: EncodedLog,
    evidence: Evidence,
    failures: BoolArray,
    presence: CountProfile | None = None,
) -> dict[int, Reason]:
    """Explain each trace that fails a test, given `failures[check, trace]`.

    `presence` replaces the detector's profile where a reason says how common a symbol is.
    """
    indices = np.flatnonzero(failures.any(axis=0))
    checks, variants = failures[:, indices].argmax(axis=0), log.variants.indices[indices]
    reasons: dict[int, Reason] = {}
    cache: dict[tuple[int, int], Reason] = {}
    for index, check, variant in np.column_stack([indices, checks, variants]).tolist():
        if check == Check.DURATION:
            assert detector.durations is not None
            reasons[index] = _explain_duration(
                detector.durations, log, index, evidence.slowest_steps
            )
            continue
        if (check, variant) not in cache:
            profile = presence if presence and check == Check.PRESENCE else detector.counts
            cache[check, variant] = _explain_variant(profile, log, evidence, check, variant)
        reasons[index] = cache[check, variant]
    return reasons


def explain_order(log: EncodedLog, order: SymbolScores, variant: int) -> Reason:
    position, expected = int(order.positions[variant]), int(order.symbols[variant])
    previous, actual = (_quote_event(log, variant, index) for index in (position - 1, position))
    if previous and actual:
        text = f"{actual} after {previous}"
    elif previous or actual:
        text = f"ends after {previous}" if previous else f"starts with {actual}"
    else:
        text = "is empty"
    expectation = _quote(log.symbols[expected]) if expected < len(log.symbols) else None
    if expectation == actual:
        return Reason(f"{text}, in a rare context", position)
    return Reason(f"{text}; expected {expectation or 'the end'}", position)


def _explain_variant(
    profile: CountProfile, log: EncodedLog, evidence: Evidence, check: int, variant: int
) -> Reason:
    order = evidence.details[Check.ORDER]
    if check == Check.ORDER:
        return explain_order(log, order, variant)
    statistics, detail = profile.statistics, evidence.details[check]
    code = min(int(detail.symbols[variant]), profile.symbol_count)
    count, position = int(detail.counts[variant]), int(detail.positions[variant])
    support = int(statistics.supports[code])
    if not count:
        fraction = _format_fraction(support / profile.trace_count)
        text = f"lacks {_quote(log.symbols[code])}, present in {fraction} of training traces"
        return Reason(text, int(order.positions[variant]))
    symbol = _quote_event(log, variant, position)
    if check == Check.PRESENCE:
        frequency = f"only {support:,}" if support else "none"
        text = f"has {symbol}, present in {frequency} of {profile.trace_count:,} training traces"
        return Reason(text, position)
    observed = f"{symbol} {format_count(count, 'time')}"
    if count > statistics.maxima[code]:
        return Reason(f"{observed}; training maximum {statistics.maxima[code]:,}", position)
    return Reason(f"{observed}; usually {statistics.modes[code]:,}", position)


def _explain_duration(
    profile: DurationProfile, log: EncodedLog, index: int, slowest_steps: Int64Array
) -> Reason:
    steps, step = log.timed_steps, slowest_steps[index]
    assert steps is not None
    position = int(steps.events[step] - log.traces.inputs.offsets[index])
    previous, actual = (
        _quote(log.symbols[code]) for code in divmod(int(steps.pairs[step]), len(log.symbols))
    )
    median = profile.medians[np.searchsorted(profile.pairs, steps.pairs[step])]
    observed = f"{actual} {format_duration(steps.seconds[step])} after {previous}"
    return Reason(f"slow: {observed}; training median {format_duration(median)}", position)


def _quote_event(log: EncodedLog, variant: int, position: int) -> str | None:
    traces = log.variants.traces
    start, stop = traces.offsets[variant : variant + 2]
    if not 0 <= position < stop - start:
        return None
    return _quote(traces.vocabulary[traces.symbols.codes[start + position]])


def _quote(symbol: object) -> str:
    return f"`{truncate_text(symbol, _MAX_SYMBOL_WIDTH)}`"


def _format_fraction(fraction: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(fraction * 1000) / 10:g}%"
