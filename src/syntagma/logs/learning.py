"""Learns the templates of a log in one pass, in memory that does not grow with its length."""

from functools import partial
from itertools import chain, dropwhile, repeat

import numpy as np

from syntagma.core.errors import InputError
from syntagma.core.io.provenance import trace_learner
from syntagma.core.parallel import ExecutorOption
from syntagma.core.progress import Progress
from syntagma.core.rng import UnusedSeedOption
from syntagma.logs.algorithms import mining
from syntagma.logs.algorithms.matching import align_pattern
from syntagma.logs.algorithms.mining import Cluster, Clusters, Thresholds
from syntagma.logs.algorithms.scanner import CONTINUATION, scan_lines
from syntagma.logs.algorithms.shapes import (
    Pattern,
    count_wildcard_runs,
    extract_shape,
    format_template,
)
from syntagma.logs.io.readers import Log, LogData, convert_to_log, map_log_blocks
from syntagma.logs.layout import Layout
from syntagma.logs.model import Templates
from syntagma.logs.parser import MAX_CACHED_SHAPES

MAX_TEMPLATES = 100_000

# This many new shapes are generalised at once, which bounds the memory.
_MAX_PENDING_SHAPES = 20_000
_MAX_ADJACENT_VARIABLES = 8

# The hash, first line and record count of a distinct shape in a block.
type _ShapeCount = tuple[int, bytes, int]


@trace_learner
def learn(
    lines: LogData, *, seed: UnusedSeedOption = 0, executor: ExecutorOption = None
) -> Templates:
    """Learn the templates of a raw log.

    Parameters
    ----------
    lines : Log, str or iterable of str
        The result of `read`, the text of a log, or its lines.
    seed : int, default=0
        Has no effect, because learning is deterministic.
    executor : concurrent.futures.Executor, optional
        Scans shards of the log, for example on a Dask cluster.

    Returns
    -------
    Templates
        The templates, numbered from 1 in order of decreasing frequency.
    """
    return learn_templates(convert_to_log(lines), mining.DEFAULT_THRESHOLDS, executor)


def learn_templates(log: Log, thresholds: Thresholds, executor: ExecutorOption = None) -> Templates:
    blocks = dropwhile(str.isspace, log.iterate_blocks())
    if (first_block := next(blocks, None)) is None:
        raise InputError("is empty", file=log.name)
    layout = Layout.detect(first_block)
    count_shapes = partial(_count_shapes, layout)
    miner = _StreamingMiner(layout, thresholds, log.name)
    with Progress("Reading the log") as progress:
        for shapes in map_log_blocks(count_shapes, chain([first_block], blocks), executor):
            miner.add_shapes(shapes)
            progress.advance()
    miner.generalise_shapes()
    if not miner.clusters:
        raise InputError("has no records: every line is indented", file=log.name)
    ranked = sorted(miner.clusters.items(), key=lambda item: (-item[1].record_count, item[0]))
    return Templates(
        layout,
        [_expand_wildcards(pattern, cluster) for pattern, cluster in ranked],
        [_format_cluster(pattern, cluster, layout) for pattern, cluster in ranked],
        np.array([cluster.record_count for _, cluster in ranked], np.int64),
        np.array([cluster.max_words for _, cluster in ranked], np.int32),
    )


def _count_shapes(layout: Layout, block: str) -> list[_ShapeCount]:
    lines = layout.scan_block(block)
    hashes, indices, counts = np.unique(lines.hashes, return_index=True, return_counts=True)
    starts, ends = lines.line_offsets[indices], lines.line_offsets[indices + 1]
    data, rows = lines.data.data, np.column_stack([hashes, starts, ends, counts]).tolist()
    return [
        (line_hash, data[start:end].tobytes(), record_count)
        for line_hash, start, end, record_count in rows
        if line_hash != CONTINUATION
    ]


class _StreamingMiner:
    """`clusters` has the templates so far, followed by the shapes that match none of them."""

    def __init__(self, layout: Layout, thresholds: Thresholds, name: str) -> None:
        self._layout, self._thresholds, self._name = layout, thresholds, name
        self._set_templates({})

    def add_shapes(self, shapes: list[_ShapeCount]) -> None:
        for line_hash, example, record_count in shapes:
            if (cluster := self._cache.get(line_hash)) is None:
                cluster = self._cache[line_hash] = self._find_cluster(example)
            cluster.record_count += record_count
        if len(self.clusters) > len(self._templates) + _MAX_PENDING_SHAPES:
            self.generalise_shapes()
        if len(self._cache) > MAX_CACHED_SHAPES:
            self._cache.clear()

    def generalise_shapes(self) -> None:
        self._set_templates(mining.mine_templates(self.clusters, self._thresholds))
        if len(self.clusters) > MAX_TEMPLATES:
            message = f"has more than the limit of {MAX_TEMPLATES:,} templates; is it a log?"
            raise InputError(message, file=self._name)

    def _set_templates(self, templates: Clusters) -> None:
        self.clusters = templates
        self._templates = list(templates)
        self._index = mining.index_clusters(templates)
        self._cache: dict[int, Cluster] = {}

    def _find_cluster(self, example: bytes) -> Cluster:
        shape = extract_shape(scan_lines(example, self._layout.header), 0)
        match = self._index.match_shape(shape.pattern)
        target = self._templates[match.template] if match else shape.pattern
        member = Cluster(0, example, shape.widths)
        return mining.add_cluster(self.clusters, target, shape.pattern, member)


def _expand_wildcards(pattern: Pattern, cluster: Cluster) -> Pattern:
    """Repeat each wildcard that always covers the same few tokens, as separate variables."""
    counts = (width if 0 < width <= _MAX_ADJACENT_VARIABLES else 1 for width in cluster.widths)
    return tuple(chain.from_iterable(map(repeat, pattern, counts)))


def _format_cluster(pattern: Pattern, cluster: Cluster, layout: Layout) -> str:
    """Take the punctuation from the cluster's example, because a pattern has only words."""
    lines = scan_lines(cluster.example, layout.header)
    shape = extract_shape(lines, 0)
    spans = align_pattern(pattern, shape.pattern)
    assert spans is not None  # A pattern only ever generalises its examples.
    counts = count_wildcard_runs(_expand_wildcards(pattern, cluster))
    return format_template(lines, 0, shape.locate_variables(spans, counts))
