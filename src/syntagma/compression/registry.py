"""The table of codecs. Each is imported on first use, as most programs need one or none."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from syntagma.compression.codecs import stored
from syntagma.compression.codecs.records import RecordCodec
from syntagma.compression.container import MAX_BLOCK_BYTES
from syntagma.compression.interface import (
    MAX_RECORD_BYTES,
    POINT_BLOCK_BYTES,
    TREE_BLOCK_BYTES,
    BlockCodec,
)

Method = Literal[
    "plain", "brackets", "conllu", "json", "xml",
    "kgram", "ppm", "tree-binary", "tree-rules", "tree-ppm",
]  # fmt: skip
PointMethod = Literal["walk", "rico"]
MIXING_METHODS = ("plain", "brackets", "conllu", "json", "xml")

MODEL_MEMORY_BYTES = 128 << 20


class CodecEntry(NamedTuple):
    """`number` and `version` identify the codec in an archive, and never change."""

    number: int
    version: int
    load: Callable[[], BlockCodec]
    # `None` for a codec that takes no k.
    default_k: int | None = None
    min_k: int = 1
    has_fast_level: bool = False
    block_bytes: int = MAX_BLOCK_BYTES
    # The measured peak while a full block of the least favourable data is coded.
    memory_bytes: int = MODEL_MEMORY_BYTES


def _load_plain() -> BlockCodec:
    from syntagma.compression.codecs.text.plain import CODEC

    return CODEC


def _load_brackets() -> BlockCodec:
    from syntagma.compression.codecs.text.brackets import CODEC

    return CODEC


def _load_conllu() -> BlockCodec:
    from syntagma.compression.codecs.text.conllu import CODEC

    return CODEC


def _load_json() -> BlockCodec:
    from syntagma.compression.codecs.text.json import CODEC

    return CODEC


def _load_xml() -> BlockCodec:
    from syntagma.compression.codecs.text.xml import CODEC

    return CODEC


def _load_kgram() -> BlockCodec:
    from syntagma.compression.codecs.ppm import KGRAM

    return KGRAM


def _load_ppm() -> BlockCodec:
    from syntagma.compression.codecs.ppm import PPM

    return PPM


def _load_tree_binary() -> BlockCodec:
    from syntagma.compression.codecs.trees.binary_coder import TREE_BINARY

    return TREE_BINARY


def _load_tree_rules() -> BlockCodec:
    from syntagma.compression.codecs.trees.rule_coder import TREE_RULES

    return TREE_RULES


def _load_tree_ppm() -> BlockCodec:
    from syntagma.compression.codecs.trees.rule_coder import TREE_PPM

    return TREE_PPM


def _load_zstd() -> BlockCodec:
    from syntagma.compression.codecs import zstandard

    return zstandard


def _load_columns() -> BlockCodec:
    from syntagma.compression.codecs.columns import codec

    return codec


def _load_lzma2() -> BlockCodec:
    from syntagma.compression.codecs import lzma2

    return lzma2


def _load_primed() -> BlockCodec:
    from syntagma.compression.codecs.primed import PrimedCodec

    loaders: dict[int, Any] = {CODECS[name].number: CODECS[name].load for name in MIXING_METHODS}
    return PrimedCodec(loaders)


def _load_walk() -> BlockCodec:
    from syntagma.compression.codecs.points import traversal_codec

    return traversal_codec


def _load_octree() -> BlockCodec:
    from syntagma.compression.codecs.points import octree_codec

    return octree_codec


def _load_interleaved() -> BlockCodec:
    from syntagma.compression.codecs.points import interleaved_codec

    return interleaved_codec


def _load_rico() -> BlockCodec:
    from syntagma.compression.codecs.points import mst_codec

    return mst_codec


def _load_table() -> BlockCodec:
    from syntagma.compression.codecs.points import attribute_codec

    return attribute_codec


def _load_las() -> BlockCodec:
    from syntagma.compression.codecs.points import las_codec

    return las_codec


def _load_laz() -> BlockCodec:
    from syntagma.compression.codecs.points import laz_codec

    return laz_codec


def _load_mesh() -> BlockCodec:
    from syntagma.compression.codecs.points import mesh_codec

    return mesh_codec


_create_tree_entry = partial(CodecEntry, block_bytes=TREE_BLOCK_BYTES, memory_bytes=200 << 20)

CODECS = {
    "stored": CodecEntry(1, 1, lambda: stored),
    "plain": CodecEntry(2, 1, _load_plain, has_fast_level=True),
    "brackets": CodecEntry(3, 1, _load_brackets, has_fast_level=True),
    "conllu": CodecEntry(4, 1, _load_conllu, has_fast_level=True),
    "json": CodecEntry(5, 1, _load_json, has_fast_level=True),
    "xml": CodecEntry(6, 1, _load_xml, has_fast_level=True),
    "kgram": CodecEntry(7, 1, _load_kgram, default_k=3),
    "ppm": CodecEntry(8, 1, _load_ppm, default_k=6),
    "tree-binary": _create_tree_entry(9, 1, _load_tree_binary),
    "tree-rules": _create_tree_entry(10, 1, _load_tree_rules, default_k=3, min_k=2),
    "tree-ppm": _create_tree_entry(11, 1, _load_tree_ppm, default_k=3, min_k=2),
    # The header block that starts a point archive.
    "points-v1": CodecEntry(12, 1, lambda: stored),
    "points": CodecEntry(12, 2, lambda: stored),
    "walk": CodecEntry(13, 1, _load_walk, has_fast_level=True, block_bytes=POINT_BLOCK_BYTES),
    "rico": CodecEntry(14, 1, _load_rico, block_bytes=POINT_BLOCK_BYTES),
    "table": CodecEntry(15, 1, _load_table, has_fast_level=True, block_bytes=POINT_BLOCK_BYTES),
    "zstd": CodecEntry(16, 1, _load_zstd),
    "columns": CodecEntry(17, 1, _load_columns, memory_bytes=200 << 20),
    # No line of a block exceeds the limit of a record.
    "records": CodecEntry(18, 1, RecordCodec, block_bytes=MAX_RECORD_BYTES, memory_bytes=16 << 20),
    "interleaved": CodecEntry(19, 1, _load_interleaved),
    "las": CodecEntry(20, 1, _load_las, has_fast_level=True),
    "laz": CodecEntry(21, 1, _load_laz, has_fast_level=True),
    "mesh": CodecEntry(22, 1, _load_mesh, has_fast_level=True),
    "octree": CodecEntry(23, 1, _load_octree, block_bytes=POINT_BLOCK_BYTES),
    "lzma2": CodecEntry(24, 1, _load_lzma2),
    "primed": CodecEntry(25, 1, _load_primed, memory_bytes=4 * MODEL_MEMORY_BYTES),
}
