"""`syntagma demo points`: compress a generated scan, since Python includes no real one."""

import bz2
import lzma
from dataclasses import replace
from functools import partial

import numpy as np

from syntagma.core.arrays import Float64Array
from syntagma.points.compression import compress
from syntagma.points.report import build_archive_page
from syntagma.report import Page, Table

_BITS = 12


def generate_shell(ring_count: int = 900, ring_size: int = 60, seed: int = 0) -> Float64Array:
    """Return a ribbed spiral shell with scanner noise, in random order."""
    rng = np.random.default_rng(seed)
    along, across = np.meshgrid(
        np.linspace(0, 1, ring_count), np.linspace(0, 2 * np.pi, ring_size, False)
    )
    size, angle = 15 + 85 * along, 7 * np.pi * along
    tube = 0.42 * size * (1 + 0.04 * np.sin(12 * angle))
    radius = 0.6 * size + tube * np.cos(across)
    points = np.stack(
        (radius * np.cos(angle), radius * np.sin(angle), tube * np.sin(across) - 2.2 * size)
    )
    return rng.permutation(
        points.reshape(3, -1).T + rng.normal(0, 0.01, (ring_count * ring_size, 3))
    )


def run_points_demo() -> tuple[str, Page]:
    points = generate_shell()
    # The other compressors get sorted points, so no method stores the order.
    compress_points = partial(compress, points, bits=_BITS, keep_order=False)
    archive = compress_points(test=True)
    cells = np.rint((points - points.min(axis=0)) / np.ptp(points, axis=0).max() * (2**_BITS - 1))
    ordered = np.unique(cells.astype("<u2"), axis=0).tobytes()
    archives = {
        "bzip2, rounded and sorted": bz2.compress(ordered),
        "xz, rounded and sorted": lzma.compress(ordered),
        "--method rico": compress_points(method="rico"),
        "--fast": compress_points(fast=True),
        "default": archive,
    }
    rows = [(name, len(data), 8 * len(data) / len(points)) for name, data in archives.items()]
    page = build_archive_page(archive)
    sizes = Table(f"Sizes at {_BITS} bits", ["method", "bytes", "bits per point"], rows)
    description = f"Generated a shell, not a real scan, and stored it unordered at {_BITS} bits."
    return description, replace(page, blocks=[sizes, *page.blocks])
