"""Assigns each line of a block to a template, and locates its variables."""

from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from syntagma.core.arrays import BoolArray, Int32Array, Int64Array, UInt8Array
from syntagma.core.jit.kernels import tight_kernel
from syntagma.core.ragged import compute_lengths, compute_offsets
from syntagma.logs.algorithms.matching import TemplateIndex, locate_wildcards
from syntagma.logs.algorithms.scanner import CONTINUATION, ScannedLines
from syntagma.logs.algorithms.shapes import (
    Pattern,
    collapse_wildcards,
    count_wildcard_runs,
    extract_shape,
    format_template,
)
from syntagma.logs.layout import Layout

# The id of a line that matches no template.
NO_TEMPLATE = 0
MAX_CACHED_SHAPES = 200_000

_BYTES_PER_SPAN = 8


class _Plan(NamedTuple):
    """How to parse the lines of one shape. `token_spans` has a pair of int32 per variable."""

    template_id: int
    token_spans: bytes


class ParsedBlock(NamedTuple):
    """Line `i` has the variables `spans[span_offsets[i]:span_offsets[i + 1]]` of `data`.

    Its message, with wildcards for the variables, is `messages[message_codes[i]]`.
    """

    data: UInt8Array
    ids: Int32Array
    is_record: BoolArray
    messages: list[str]
    message_codes: Int32Array
    span_offsets: Int64Array
    spans: Int32Array


class Parser:
    """Matches each distinct shape once. Threads may share it, since all compute equal plans."""

    def __init__(
        self,
        layout: Layout,
        patterns: tuple[Pattern, ...],
        max_words: tuple[int, ...],
        messages: tuple[str, ...],
    ) -> None:
        self._layout, self._patterns = layout, patterns
        self._max_words, self._messages = max_words, messages
        self._index = TemplateIndex(list(map(collapse_wildcards, patterns)), max_words)
        self._plans: dict[int, _Plan] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_parser, (self._layout, self._patterns, self._max_words, self._messages)

    def parse_block(self, block: str) -> ParsedBlock:
        """Parse a block on its own, in which a continuation line has no template."""
        lines = self._layout.scan_block(block)
        hashes, inverse = np.unique(lines.hashes, return_inverse=True)
        codes, examples = inverse.astype(np.int32), np.empty(len(hashes), np.int64)
        examples[codes[::-1]] = np.arange(len(codes))[::-1]  # Reversed, so the first line wins.
        if len(self._plans) > MAX_CACHED_SHAPES:
            self._plans = {}
        plans = [
            self._plans.get(line_hash) or self._create_plan(lines, line)
            for line_hash, line in zip(hashes.tolist(), examples.tolist(), strict=True)
        ]
        ids, token_spans = zip(*plans, strict=True)
        messages = map(partial(self._format_message, lines), examples.tolist(), plans)
        plan_spans = np.frombuffer(b"".join(token_spans), np.int32).reshape(-1, 2)
        variable_counts = compute_lengths(token_spans) // _BYTES_PER_SPAN
        span_offsets = compute_offsets(variable_counts[codes])
        spans = np.zeros((span_offsets[-1], 2), np.int32)
        _locate_variables(lines, codes, compute_offsets(variable_counts), plan_spans, spans)
        return ParsedBlock(
            lines.data,
            np.array(ids, np.int32)[codes],
            lines.hashes != CONTINUATION,
            list(messages),
            codes,
            span_offsets,
            spans,
        )

    def _create_plan(self, lines: ScannedLines, line: int) -> _Plan:
        if (line_hash := int(lines.hashes[line])) == CONTINUATION:
            return _Plan(NO_TEMPLATE, b"")
        shape = extract_shape(lines, line)
        if match := self._index.match_shape(shape.pattern):
            counts = count_wildcard_runs(self._patterns[match.template])
            spans = shape.locate_variables(match.spans, counts)
            template_id = match.template + 1
        else:
            wildcards = locate_wildcards(shape.pattern)
            spans = shape.locate_variables(wildcards, [1] * len(wildcards))
            template_id = NO_TEMPLATE
        header = [(0, 1)] if self._layout.header else []
        token_spans = array("i", [index for span in header + spans for index in span]).tobytes()
        self._plans[line_hash] = plan = _Plan(template_id, token_spans)
        return plan

    def _format_message(self, lines: ScannedLines, line: int, plan: _Plan) -> str:
        """A plan holds no unmatched message, whose punctuation would depend on the block order."""
        if plan.template_id != NO_TEMPLATE:
            return self._messages[plan.template_id - 1]
        if lines.hashes[line] == CONTINUATION:
            return ""
        indices = array("i", plan.token_spans)[2 * bool(self._layout.header) :]
        return format_template(lines, line, list(zip(indices[::2], indices[1::2], strict=True)))


@lru_cache(1)
def _restore_parser(*arguments: Any) -> Parser:
    """A worker process keeps its parser, and so its plans, from one shard to the next."""
    return Parser(*arguments)


def propagate_ids(blocks: Iterable[ParsedBlock]) -> Iterator[ParsedBlock]:
    """Give each continuation line the id of its record, which may be in an earlier block."""
    last_id = NO_TEMPLATE
    for block in blocks:
        if not block.is_record.all():
            record_ids = np.insert(block.ids[block.is_record], 0, last_id)
            block.ids[:] = record_ids[block.is_record.cumsum()]
        last_id = block.ids[-1]
        yield block


@tight_kernel
def _locate_variables(
    lines: ScannedLines,
    codes: Int32Array,
    plan_offsets: Int64Array,
    plan_spans: Int32Array,
    spans: Int32Array,
) -> None:
    """Convert the token ranges of each line's plan to byte ranges."""
    span_count = 0
    for line, code in enumerate(codes):
        first_token, token_end = lines.token_offsets[line], lines.token_offsets[line + 1]
        for span in range(plan_offsets[code], plan_offsets[code + 1]):
            start, end = first_token + plan_spans[span, 0], first_token + plan_spans[span, 1]
            if start < end <= token_end:  # The upper bound guards against a hash collision.
                spans[span_count, 0] = lines.tokens[start, 0]
                spans[span_count, 1] = lines.tokens[end - 1, 1]
            span_count += 1
