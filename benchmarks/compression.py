"""Size, speed and memory of the compressors, against zpaq, bzip3, xz and PPMd.

The first three are programs from the Debian packages of the same names.
"""

import bz2
import filecmp
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import syntagma
from benchmarks.harness import Case, Entry, Measurement, Quality, Target, get_data_path, run_command
from syntagma.compression.blocks import detect_format
from syntagma.compression.container import MAX_BLOCK_BYTES
from syntagma.compression.interface import CodecSettings
from syntagma.compression.streams import encode_block
from syntagma.core.io import files
from syntagma.core.parallel import split_range

_temp_directory = tempfile.TemporaryDirectory()
_TEMP_PATH = Path(_temp_directory.name)
_LARGE_LOG = "logs/templates/Mac-full.log.xz"
# PPMd's variant I is the stronger, but stops at order 16.
_PPMD_SETTINGS = [("I", 6), ("I", 8), ("I", 16), ("H", 32), ("H", 64)]

# Each group's target size ratio, and its files. Absolute paths are from Debian packages.
_GROUPS = {
    "CoNLL-U, development": (
        1.8,
        "trees/en_ewt-ud-dev.conllu.xz trees/es_gsd-ud-test.conllu trees/ru_gsd-ud-dev.conllu.xz",
    ),
    "Brackets, development": (
        1.25,
        "trees/gum_six_genres.ptb.xz trees/gum_six_genres_nowords.ptb trees/inex05.train.tree",
    ),
    "JSON and XML, development": (
        1.2,
        """trees/amazon_cellphones.ndjson trees/citm_catalog.json.xz trees/github_events.json
        trees/iso_639-3.json trees/twitter.json trees/cldr_cs.xml trees/cldr_supplemental.xml
        trees/freedesktop_mime.xml.xz""",
    ),
    "CoNLL-U, held out": (
        1.8,
        """trees/en_ewt-ud-test.conllu.xz syntax/ru_gsd-ud-test.conllu.xz
        syntax/ru_taiga-ud-test.conllu.xz""",
    ),
    "Brackets, held out": (1.25, "trees/inex05.test.tree tree-distance/bolzano_streets.bracket"),
    "JSON and XML, held out": (
        1.2,
        """tree-distance/cpython_ast_version_pairs.jsonl.xz tree-distance/pubtabnet_sample_gt.json
        /usr/share/iso-codes/json/iso_3166-2.json /usr/share/xml/iso-codes/iso_639-3.xml
        /usr/share/xml/iso-codes/iso_3166-2.xml""",
    ),
}

type Contents = dict[str, bytes]
type Transform = Callable[[bytes], bytes]


def _read_contents(names: Sequence[str]) -> Contents:
    return {
        Path(name).name.removesuffix(".xz"): files.read_bytes(get_data_path(name)) for name in names
    }


def _run_program(*arguments: object, stdin: bytes = b"") -> bytes:
    return subprocess.run(
        list(map(str, arguments)), input=stdin, capture_output=True, check=True
    ).stdout


def _compress_zpaq(data: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "f").write_bytes(data)
        _run_program(
            "zpaq", "add", Path(directory, "a.zpaq"), Path(directory, "f"), "-to", "f", "-m5", "-t1"
        )
        return Path(directory, "a.zpaq").read_bytes()


def _decompress_zpaq(archive: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "a.zpaq").write_bytes(archive)
        _run_program(
            "zpaq", "extract", Path(directory, "a.zpaq"), "f", "-to", Path(directory, "f"), "-t1"
        )
        return Path(directory, "f").read_bytes()


def _compress_ppmd(data: bytes) -> bytes:
    import pyppmd

    archives = (
        pyppmd.compress(data, variant=variant, max_order=order, mem_size=1 << 28)
        for variant, order in _PPMD_SETTINGS
    )
    return min(archives, key=len)


def _transform_all(transform: Transform, contents: Contents) -> Contents:
    return {name: transform(data) for name, data in contents.items()}


def _make_compress_entry(
    name: str, transform: Transform, names: Sequence[str], repeats: int = 1
) -> Entry:
    def prepare_input() -> Contents:
        contents = _read_contents(names)
        _transform_all(
            lambda data: transform(data[:9999].rpartition(b"\n")[0]), contents
        )  # Loads the kernels.
        return contents

    def measure_sizes(_: Contents, archives: Contents) -> Quality:
        # zpaq's file index is not counted.
        index_bytes = len(_compress_zpaq(b"")) if transform is _compress_zpaq else 0
        return {name: len(archive) - index_bytes for name, archive in archives.items()}

    return Entry(
        name,
        prepare_input,
        partial(_transform_all, transform),
        measure_sizes,
        warm_up=False,
        repeat_count=repeats,
    )


def _make_decompress_entry(
    name: str, compress: Transform, decompress: Transform, names: Sequence[str]
) -> Entry:
    def prepare_input() -> Contents:
        return _transform_all(compress, _read_contents(names))

    def check_round_trip(_: Contents, restored: Contents) -> Quality:
        assert restored == _read_contents(names)
        return {}

    return Entry(
        name,
        prepare_input,
        partial(_transform_all, decompress),
        check_round_trip,
        warm_up=False,
        repeat_count=1,
    )


def _compute_size_ratios(ours: Measurement, peers: Sequence[Measurement]) -> list[float]:
    return [min(peer.quality[name] for peer in peers) / size for name, size in ours.quality.items()]


def _make_group_case(title: str, target_ratio: float, names: Sequence[str]) -> Case:
    entries = [
        _make_compress_entry("Syntagma", syntagma.compress, names),
        _make_compress_entry("Syntagma, fast", partial(syntagma.compress, fast=True), names, 3),
        _make_compress_entry("zpaq -m5", _compress_zpaq, names),
        _make_compress_entry(
            "xz -9", lambda data: _run_program("xz", "-9", "-T1", stdin=data), names, 3
        ),
        _make_compress_entry("PPMd, best of five", _compress_ppmd, names),
        _make_compress_entry("bzip3", lambda data: _run_program("bzip3", "-e", stdin=data), names),
    ]
    targets = [
        Target(
            f"{target_ratio} times smaller",
            lambda ours, _, *peers: (
                geometric_mean(_compute_size_ratios(ours, peers)) >= target_ratio
            ),
        ),
        Target(
            "smaller on every file",
            lambda ours, _, *peers: min(_compute_size_ratios(ours, peers)) > 1,
        ),
        Target(
            "twice zpaq's speed",
            lambda *results: 2 * results[0].cpu_seconds <= results[2].cpu_seconds,
        ),
        Target(
            "fast is faster than xz",
            lambda *results: results[1].cpu_seconds < results[3].cpu_seconds,
        ),
        Target(
            "fast is smaller than PPMd on every file",
            lambda *results: min(_compute_size_ratios(results[1], results[4:5])) > 1,
        ),
    ]
    return Case(f"Compressing {title}", entries, targets, needs_data=True)


def _make_decompress_case() -> Case:
    groups = [names.split() for title, (_, names) in _GROUPS.items() if "held out" in title]
    names = [group[0] for group in groups]
    entries = [
        _make_decompress_entry("Syntagma", syntagma.compress, syntagma.decompress, names),
        _make_decompress_entry("zpaq -m5", _compress_zpaq, _decompress_zpaq, names),
    ]
    target = Target(
        "twice zpaq's speed", lambda ours, zpaq: 2 * ours.cpu_seconds <= zpaq.cpu_seconds
    )
    return Case("Decompressing a held-out file of each group", entries, [target], needs_data=True)


def _make_command_case(title: str, name: str) -> Case:
    source, archive = _TEMP_PATH / "source", _TEMP_PATH / "packed"

    def prepare_input() -> bytes:
        files.write_file(source, data := files.read_bytes(get_data_path(name)))
        syntagma.compress(data[:9999])  # Fills the kernel cache.
        return data

    def make_compress_runner(*options: str) -> Callable[[bytes], bytes]:
        def run_commands(_: bytes) -> bytes:
            run_command("compress", source, "-o", archive, "--threads", 1, *options)
            return archive.read_bytes()

        return run_commands

    def make_entry(name: str, run_commands: Any, prepare_input: Any = prepare_input) -> Entry:
        def measure_size(_: bytes, result: bytes | str) -> Quality:
            return {"Bytes": len(result)} if isinstance(result, bytes) else {}

        return Entry(
            name,
            prepare_input,
            run_commands,
            measure_size,
            warm_up=False,
            repeat_count=1,
            whole_process=True,
        )

    entries = [
        make_entry("syntagma compress", make_compress_runner()),
        make_entry("syntagma compress --fast", make_compress_runner("--fast")),
        make_entry(
            "syntagma decompress",
            lambda _: run_command("decompress", archive, "-o", source, "--threads", 1),
            lambda: make_compress_runner()(prepare_input()),
        ),
        make_entry("zpaq -m5", _compress_zpaq),
        make_entry("xz -9", lambda data: _run_program("xz", "-9", "-T1", stdin=data)),
    ]
    return Case(f"Whole commands on {title}", entries, needs_data=True)


def _make_methods_case() -> Case:
    names = ["trees/gum_six_genres_nowords.ptb"]
    entries = [
        _make_compress_entry(method, partial(syntagma.compress, method=method), names)
        for method in ("tree-ppm", "tree-rules", "tree-binary", "kgram", "ppm")
    ]
    target = Target(
        "method 3 is smaller than bzip2",
        lambda ours, *others: _compute_size_ratios(ours, others[-1:])[0] > 1,
    )
    entries.append(_make_compress_entry("bzip2 -9", bz2.compress, names))
    return Case("Rico's methods on trees without words", entries, [target], needs_data=True)


def _make_priming_case() -> Case:
    """Compare a primed block with one whole block, and with a separate block for each segment."""
    names = ["syntax/en_ewt-ud-train.conllu.xz", _LARGE_LOG]

    def compress_blocks(level: int, block_count: int, data: bytes) -> bytes:
        settings, method = CodecSettings(fast=level == 2), detect_format(data)
        chunks = split_range(len(data), -(-len(data) // block_count))
        return b"".join(
            encode_block(method, data[chunk], settings, False, lambda _: None).payload
            for chunk in chunks
        )

    def limit_length(transform: Transform) -> Transform:
        return lambda data: transform(data[: MAX_BLOCK_BYTES - 1])

    entries = [
        _make_compress_entry(f"level {level}, {title}", limit_length(transform), names)
        for level in (2, 3)
        for title, transform in {
            "one block": partial(compress_blocks, level, 1),
            "primed": partial(syntagma.compress, level=level),
            "four blocks": partial(compress_blocks, level, 4),
        }.items()
    ]
    return Case("Splitting a file among four threads", entries, needs_data=True)


def _make_memory_case() -> Case:
    source, archive, restored = (_TEMP_PATH / name for name in ("source", "packed", "restored"))

    def prepare_input() -> None:
        with source.open("wb") as stream:
            stream.writelines([files.read_bytes(get_data_path(_LARGE_LOG))] * 7)

    def run_commands(level: int, _: None) -> None:
        run_command("compress", source, "-o", archive, "--level", level, "--threads", 64)
        run_command("decompress", archive, "-o", restored, "--threads", 64)

    def check_round_trip(*_: None) -> Quality:
        assert filecmp.cmp(source, restored, shallow=False)
        return {"Bytes": source.stat().st_size}

    entries = [
        Entry(
            f"level {level}: compress, then decompress",
            prepare_input,
            partial(run_commands, level),
            check_round_trip,
            warm_up=False,
            repeat_count=1,
            whole_process=True,
        )
        for level in (1, 3)
    ]
    target = Target("under 1 GB", lambda *results: max(ours.megabytes for ours in results) < 1000)
    return Case("Memory with 64 threads", entries, [target], needs_data=True)


CASES = [
    *(
        _make_group_case(title, target_ratio, names.split())
        for title, (target_ratio, names) in _GROUPS.items()
    ),
    _make_decompress_case(),
    _make_methods_case(),
    _make_command_case("a small treebank", "trees/en_ewt-ud-test.conllu.xz"),
    _make_command_case("a large treebank", "syntax/en_ewt-ud-train.conllu.xz"),
    _make_priming_case(),
    _make_memory_case(),
]
