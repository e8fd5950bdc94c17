"""The report of an archive of points, for `show`."""

import io
from collections.abc import Iterator
from itertools import islice

import numpy as np

from syntagma.compression import streams
from syntagma.compression.codecs.points.mst import compute_preorder_parents
from syntagma.core.arrays import Int32Array
from syntagma.points.algorithms.quantisation import Quantiser
from syntagma.points.decoder import iter_position_blocks
from syntagma.points.header import Header, report_damage
from syntagma.points.plots import plot_projections, plot_tree
from syntagma.report import Figure, Page
from syntagma.report.page import Cell

_MAX_PLOTTED_POINTS = 300_000


def build_archive_page(archive: bytes) -> Page:
    header = Header.parse(next(streams.iter_verified_blocks(io.BytesIO(archive))).payload)
    attributes = [entry.name[1] for entry in header.arrays if entry.name[0] == "attributes"]
    facts: dict[str, Cell] = {
        "points": header.point_count,
        "bytes": len(archive),
        "bits per point": 8 * len(archive) / max(header.point_count, 1),
        "largest error": f"{header.max_error:.6g}",
        "order": "kept" if header.keeps_order else "changed",
        "source": "an array" if header.shape else f"a {header.format} file",
    }
    others = {"attributes": attributes, "elements": header.elements}
    facts |= {kind: ", ".join(names) for kind, names in others.items() if names}
    figures = _build_figures(archive, header, header.quantiser) if header.quantiser else []
    return Page("An archive of points", facts, figures)


def _build_figures(archive: bytes, header: Header, quantiser: Quantiser) -> list[Figure]:
    """Return figures that decode the archive only when they are drawn."""
    is_tree = header.method == "rico"

    def decode_blocks() -> Iterator[Int32Array]:
        chunks = islice(streams.decode_stream(io.BytesIO(archive)), 1, None)
        return (rows for rows, _ in iter_position_blocks(header, chunks))

    def draw_overview() -> str:
        stride = 1 + sum(header.block_sizes) // _MAX_PLOTTED_POINTS
        return plot_projections(
            np.concatenate([quantiser.dequantise(rows[::stride, :3]) for rows in decode_blocks()])
        )

    def draw_close_up() -> str:
        rows = next(decode_blocks())
        predecessors = np.maximum(np.arange(len(rows)) - 1, 0)
        with report_damage():
            parents = compute_preorder_parents(rows[:, 3]) if is_tree else predecessors
            return plot_tree(quantiser.dequantise(rows[:, :3]), parents)

    caption = (
        "Each point is coded from its parent in a minimum spanning tree."
        if is_tree
        else "The line joins the points in the order in which they are coded."
    )
    return [
        Figure("The points", draw_overview, "Seen along each axis. Orange is nearer."),
        Figure("The tree, close up" if is_tree else "The order, close up", draw_close_up, caption),
    ]
