"""The point codecs against reference implementations, and on released and corrupt archives."""

import json
import math
import zlib
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from scipy.special import expit

import syntagma
from syntagma import InputError, points
from syntagma.compression import container
from syntagma.compression.codecs.points import attribute_codec, kdtree, mst_codec
from syntagma.compression.codecs.points.mst import build_spanning_tree, compute_preorder_parents
from syntagma.compression.codecs.points.position_block import pack_rows
from syntagma.compression.interface import CodecSettings
from syntagma.points.cloud import MAX_ATTRIBUTES
from tests.compression.helpers import mutate_bytes, pack_blocks, unpack_blocks
from tests.points import samples

# Never replace one of these: add the next version.
RELEASED = {
    "walk-1": (samples.make_saddle, {}),
    "walk-1-fast": (samples.make_saddle, {"fast": True}),
    "rico-1": (samples.make_saddle, {"method": "rico"}),
    "table-1": (samples.make_attributed_cloud, {}),
    "table-1-fast": (samples.make_attributed_cloud, {"fast": True}),
}


def read_released_archive(name):
    return (Path(samples.__file__).parent / "archives" / f"{name}.synz").read_bytes()


def ignore_progress(_):
    pass


@pytest.mark.parametrize("bits", [4, 12, 30])
def test_kdtree_matches_brute_force_search(bits):
    random = np.random.default_rng(bits)
    cells = np.unique((random.random((900, 3)) ** 4 * 2**bits).astype(np.int32), axis=0)
    tree = kdtree.build_kdtree(cells)
    for point in range(0, len(cells), 2):
        kdtree.remove_point(tree, point)
    for query in cells[::9].astype(np.int64):
        tree.query = query
        kdtree.find_nearest(tree, 10)
        distances = ((cells - query) ** 2).sum(axis=1)
        assert tree.distances.tolist() == sorted(distances[1::2])[:10]
        assert (distances[tree.neighbours] == tree.distances).all()


@pytest.mark.parametrize("spread", [5, 1000])
def test_spanning_tree_length_matches_scipy(spread):
    random = np.random.default_rng(spread)
    cells = random.integers(spread, size=(400, 3)) + random.integers(2, size=(400, 3)) * 9 * spread
    order, rows = build_spanning_tree(cells.astype(np.int32), ignore_progress)
    assert sorted(order) == list(range(400))
    assert (rows[:, :3] == cells[order]).all()
    offsets = rows[:, :3] - rows[compute_preorder_parents(rows[:, 3]), :3]
    distinct = np.unique(cells, axis=0)
    expected_length = minimum_spanning_tree(cdist(distinct, distinct)).sum()
    assert np.linalg.norm(offsets, axis=1).sum() == pytest.approx(expected_length)


def test_mst_codec_length_matches_the_published_formula():
    rows = build_spanning_tree(
        (samples.make_saddle(60) * 64).astype(np.int32), ignore_progress
    ).rows
    offsets = rows[:, :3] - rows[compute_preorder_parents(rows[:, 3]), :3]
    slopes, centred = math.pi / math.sqrt(3) / offsets.std(axis=0), offsets - offsets.mean(axis=0)
    bits = -np.log2(expit(slopes * (centred + 0.5)) - expit(slopes * (centred - 0.5)))[1:].sum()
    bits -= sum(n * math.log2(n / len(rows)) for n in Counter(rows[:, 3]).values())
    parameter_bits = 14 * math.log2(len(rows)) + 6 * 39 + 3 * 30
    payload = mst_codec.encode(pack_rows(rows), CodecSettings(), ignore_progress)
    assert 8 * len(payload) == pytest.approx(bits + parameter_bits, rel=0.002)


@given(st.lists(st.sampled_from([1, 2, 4]), min_size=1, max_size=5), st.booleans(), st.data())
def test_attribute_codec_round_trips_any_bytes(widths, fast, data):
    size = sum(widths) * data.draw(st.integers(1, 30))
    block = data.draw(st.binary(min_size=size, max_size=size))
    payload = attribute_codec.encode(
        block, CodecSettings(fast, widths=tuple(widths)), ignore_progress
    )
    assert attribute_codec.decode(payload, size, ignore_progress) == block


def test_attribute_codec_holds_the_widest_cloud():
    widths = (4,) * (2 * MAX_ATTRIBUTES)
    block = Random(0).randbytes(sum(widths))
    payload = attribute_codec.encode(block, CodecSettings(widths=widths), ignore_progress)
    assert attribute_codec.decode(payload, len(block), ignore_progress) == block


def test_default_level_beats_fast_level_and_rico():
    options = [{}, {"fast": True}, {"method": "rico"}]
    best, fast, rico = (
        len(points.compress(samples.make_saddle(90), bits=12, **o)) for o in options
    )
    assert 1.1 * best < fast < rico / 1.3


@pytest.mark.parametrize("name", RELEASED)
def test_released_archive_decodes_and_is_reproduced(name):
    make_cloud, options = RELEASED[name]
    current = points.compress(make_cloud(), precision=1 / 64, **{"keep_order": False} | options)
    # Another zlib may compress the header differently.
    assert unpack_blocks(current)[1:] == unpack_blocks(read_released_archive(name))[1:]
    original, restored = make_cloud(), points.decompress(read_released_archive(name))
    if isinstance(original, np.ndarray):
        assert sorted(restored.tolist()) == sorted(original.tolist())
    else:
        assert restored.positions.tobytes() == original.positions.tobytes()
        np.testing.assert_equal(restored.attributes, original.attributes)


@pytest.mark.parametrize("name", ["points-v1-1", "points-2"])
def test_released_mesh_archive_decodes(name):
    mesh = samples.make_ply("binary_big_endian", samples.POLYGONS)
    assert syntagma.decompress(read_released_archive(name)) == mesh


@pytest.mark.parametrize(("fast", "checksum"), [(False, 0x7E7F7C8B), (True, 0xDBD5C088)])
def test_large_block_gives_the_released_checksum(fast, checksum):
    """The model uses floating point, which must give identical bits on every machine."""
    scan = np.concatenate((samples.make_saddle(150), samples.make_saddle(9) * 4099))
    assert (
        zlib.crc32(unpack_blocks(points.compress(scan, bits=26, fast=fast))[1].payload) == checksum
    )


@pytest.mark.parametrize("name", RELEASED)
def test_corrupt_payload_with_valid_checksums_is_rejected(name):
    blocks, random, rejected_count = unpack_blocks(read_released_archive(name)), Random(0), 0
    for _ in range(30):
        index = random.randrange(1, len(blocks))
        payload = random.choice(
            [mutate_bytes(blocks[index].payload, random), random.randbytes(300)]
        )
        try:
            points.decompress(
                pack_blocks(
                    [*blocks[:index], blocks[index]._replace(payload=payload), *blocks[index + 1 :]]
                )
            )
        except InputError:
            rejected_count += 1
    assert rejected_count >= 27


@pytest.mark.parametrize("value", [None, -1, 7, 10**15, "O", [], [[1]]], ids=str)
def test_inconsistent_header_raises_input_error(value):
    header, *others = unpack_blocks(read_released_archive("table-1"))
    fields, rejected_count = json.loads(zlib.decompress(header.payload)), 0
    for index in range(len(fields)):
        data = zlib.compress(json.dumps([*fields[:index], value, *fields[index + 1 :]]).encode())
        altered = container.Block(header.codec, 1, len(data), zlib.crc32(data), data)
        try:
            points.decompress(pack_blocks([altered, *others]))
        except InputError:
            rejected_count += 1
    assert rejected_count >= 4


def test_truncated_or_concatenated_archive_is_rejected():
    lossy, lossless = read_released_archive("walk-1"), syntagma.compress(b"text")
    for joined in (lossy + lossy, lossy + lossless, lossless + lossy):
        with pytest.raises(InputError, match="cannot be joined"):
            syntagma.decompress(joined)
    for damaged in (lossy[:-1], lossy[:200], pack_blocks(unpack_blocks(lossy)[:1])):
        with pytest.raises(InputError, match=r"truncated|damaged"):
            points.decompress(damaged)
