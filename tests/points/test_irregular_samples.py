"""The `octree` codec, for points that are not on a scanner's lattice."""

from pathlib import Path

import numpy as np
import pytest

from syntagma import points
from syntagma.compression.codecs.points.position_block import pack_rows
from syntagma.compression.codecs.points.traversal import build_tour
from syntagma.points.algorithms import candidates
from tests.compression.helpers import list_codec_names, round_trip_codec, unpack_blocks
from tests.points.samples import make_irregular_surface

OPTIONS = {"precision": 1 / 64, "keep_order": False}


def test_compress_gains_from_the_octree(monkeypatch):
    archive = points.compress(make_irregular_surface(3000), **OPTIONS)
    monkeypatch.setattr(candidates, "_is_irregular", lambda _: False)
    assert "octree" in list_codec_names(archive)
    assert len(archive) < 0.9 * len(points.compress(make_irregular_surface(3000), **OPTIONS))


def test_compress_nears_the_entropy_of_random_points_on_a_plane():
    cells = np.random.default_rng(0).integers([2**12, 2**12, 1], size=(4000, 3))
    entropy = np.log2((2**24 - np.arange(4000)) / np.arange(1, 4001)).sum()
    payload = unpack_blocks(points.compress(cells / 64, **OPTIONS))[1].payload
    assert entropy < 8 * len(payload) < 1.02 * entropy


@pytest.mark.parametrize("seed", range(12))
def test_octree_codec_restores_degenerate_and_extreme_cells(seed):
    random = np.random.default_rng(seed)
    cells = random.integers(random.choice([1, 2, 9, 2**30], 3), size=(99, 3))
    cells *= np.where(cells.max(axis=0) == 1, 2**30 - 1, 1)
    block = pack_rows(build_tour(np.int32(cells), lambda _: None).rows)
    assert round_trip_codec("octree", block) == block


def test_released_archive_decodes_and_is_reproduced():
    """The networks use floating point, which must give identical bits on every machine."""
    archive = (Path(__file__).with_name("archives") / "octree-1.synz").read_bytes()
    assert "octree" in list_codec_names(archive)
    assert np.array_equal(points.decompress(archive), make_irregular_surface())
    current = points.compress(make_irregular_surface(), precision=1 / 64)
    assert unpack_blocks(current)[1:] == unpack_blocks(archive)[1:]
