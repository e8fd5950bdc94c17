"""Small trees, drawn side by side in rows."""

from collections.abc import Sequence

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.core.preorder import NO_PARENT
from syntagma.report import plots
from syntagma.trees.forest import Forest

# In points.
_PAGE_WIDTH, _LEVEL_HEIGHT, _LABEL_GAP, _TREE_GAP = 800, 34, 10, 24


def draw_forest(forest: Forest, captions: Sequence[str]) -> str:
    """Draw each tree below its caption, and return the SVG."""
    labels = list(map(plots.format_plot_label, forest.labels.tolist()))
    widths, xs = _compute_layout(
        forest, [plots.estimate_text_width(label) + _LABEL_GAP for label in labels]
    )
    row_height = (int(forest.depths.max()) + 2) * _LEVEL_HEIGHT
    ys = (forest.depths + 1.0) * _LEVEL_HEIGHT
    placements, left, top = [], 0.0, 0
    for root, caption in zip(forest.roots.tolist(), captions, strict=True):
        width = max(widths[root], plots.estimate_text_width(caption))
        if left + width > _PAGE_WIDTH:
            left, top = 0, top + row_height
        nodes = range(root, root + forest.sizes[root])
        xs[nodes] += left + width / 2
        ys[nodes] += top
        placements.append((nodes, caption))
        left += width + _TREE_GAP
    with plots.create_plot(_PAGE_WIDTH / 72, (top + row_height) / 72) as drawing:
        axes = drawing.axes
        axes.set(xlim=(0, _PAGE_WIDTH), ylim=(top + row_height, 0))
        axes.set_axis_off()
        for nodes, caption in placements:
            axes.text(
                xs[nodes[0]], ys[nodes[0]] - 12, caption, ha="center", color=plots.ACCENT_COLOUR
            )
            for node in nodes:
                axes.text(xs[node], ys[node], labels[node], ha="center", va="center")
                if (parent := forest.parents[node]) != NO_PARENT:
                    ends = [ys[parent] + 8, ys[node] - 8]
                    axes.plot(xs[[parent, node]], ends, color=plots.MUTED_COLOUR, linewidth=0.8)
        return drawing.render_svg()


def _compute_layout(forest: Forest, label_widths: list[float]) -> tuple[Float64Array, Float64Array]:
    """Return the width of each node's subtree, and the node's x offset from its root."""
    widths = np.array(label_widths)
    children_widths, xs = np.zeros((2, len(label_widths)))
    for node in reversed(range(len(widths))):
        children_widths[node] = sum(widths[child] for child in forest.iterate_children(node))
        widths[node] = max(widths[node], children_widths[node])
    for node in range(len(widths)):
        left = xs[node] - children_widths[node] / 2
        for child in forest.iterate_children(node):
            xs[child], left = left + widths[child] / 2, left + widths[child]
    return widths, xs
