"""The structural diff beside deepdiff and jsonpatch."""

import difflib
import json
import random
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import (
    Case,
    Entry,
    MissingPeerError,
    Quality,
    Target,
    get_data_path,
    get_scratch_directory,
    run_command,
)
from syntagma import diffs
from syntagma.core.io.files import read_text

type Texts = tuple[str, str]

_RECORD_COUNT = 3000
_MAX_FIX_LINE_COUNT = 10


def _load_lock_files() -> Texts:
    old, new = (get_data_path(f"diff/package-lock-{name}.json.xz") for name in ("before", "after"))
    return read_text(old), read_text(new)


def _generate_records(count: int) -> list[dict[str, Any]]:
    """Records of about 500 bytes each, when indented."""
    rng = random.Random(0)
    words = [f"{rng.getrandbits(28):x}" for _ in range(2000)]
    return [
        {
            "id": index,
            "name": " ".join(rng.sample(words, 2)),
            "price": round(rng.uniform(1, 500), 2),
            "active": rng.random() < 0.5,
            "tags": rng.sample(words, 4),
            "address": {"street": rng.choice(words), "zip": rng.randrange(10**5), "floor": None},
            "note": " ".join(rng.sample(words, 22)),
        }
        for index in range(count)
    ]


def _generate_resorted(count: int) -> Texts:
    records = _generate_records(count)
    resorted = sorted(records, key=lambda record: record["name"])
    return json.dumps(records, indent=2), json.dumps(resorted, indent=2)


def _generate_edited(count: int) -> Texts:
    """Five values change. An insertion would shift the rest, which deepdiff reports as changed."""
    records = _generate_records(count)
    old = json.dumps({"records": records}, indent=2)
    for record in random.Random(1).sample(records, 5):
        record["address"]["zip"] += 1
    return old, json.dumps({"records": records}, indent=2)


def _compute_patch(texts: Texts) -> list[Any]:
    return diffs.compare(*texts).to_patch()


def _compute_jsonpatch(texts: Texts) -> list[Any]:
    import jsonpatch

    return list(jsonpatch.make_patch(*map(json.loads, texts)))


def _count_changes(texts: Texts) -> int:
    return len(str(diffs.compare(*texts)).splitlines())


def _count_deepdiff_changes(texts: Texts) -> int:
    from deepdiff import DeepDiff

    return sum(map(len, DeepDiff(*map(json.loads, texts)).values()))


def _check_patch(texts: Texts, patch: list[Any]) -> Quality:
    import jsonpatch

    old, new = map(json.loads, texts)
    return {"Operations": len(patch), "Applies": jsonpatch.apply_patch(old, patch) == new}


def _check_moves(texts: Texts, patch: list[Any]) -> Quality:
    from rapidfuzz.distance import LCSseq

    old, new = ([record["id"] for record in json.loads(text)] for text in texts)
    return _check_patch(texts, patch) | {"Fewest": len(old) - LCSseq.similarity(old, new)}


def _find_standard_library(version: str) -> Path:
    if not (python := shutil.which(f"python{version}")):
        raise MissingPeerError(f"python{version} is not installed")
    command = [python, "-c", "import os; print(os.__file__)"]
    return Path(subprocess.check_output(command, text=True).strip()).parent


def _count_changed_lines(texts: Texts) -> int:
    opcodes = difflib.SequenceMatcher(None, *map(str.splitlines, texts)).get_opcodes()
    return sum(i2 - i1 + j2 - j1 for tag, i1, i2, j1, j2 in opcodes if tag != "equal")


def _iterate_fixes(old_root: Path, new_root: Path) -> Iterator[Texts]:
    """Yield the modules, except tests, whose line diff is small."""
    for path in sorted(old_root.rglob("*.py")):
        relative = path.relative_to(old_root)
        is_excluded = {"test", "idle_test", "site-packages"} & set(relative.parts)
        if not is_excluded and (new_root / relative).exists():
            old, new = path.read_text("utf-8"), (new_root / relative).read_text("utf-8")
            if old != new and _count_changed_lines((old, new)) <= _MAX_FIX_LINE_COUNT:
                yield old, new


def _load_fixes() -> list[Texts]:
    return list(_iterate_fixes(*map(_find_standard_library, ("3.14", "3.15"))))


def _count_fix_lines(fixes: list[Texts]) -> list[int]:
    return [len(diffs.compare(*texts, format="python").changes) for texts in fixes]


def _summarise_counts(_: object, counts: list[int]) -> Quality:
    return {"Pairs": len(counts), "Median lines": statistics.median(counts), "Max": max(counts)}


def _write_small_files() -> list[Path]:
    paths = [get_scratch_directory("diff") / name for name in ("old.json", "new.json")]
    for path, text in zip(paths, _generate_edited(10), strict=True):
        path.write_text(text)
    return paths


CASES = [
    Case(
        "A patch between two lock files",
        [
            Entry("Syntagma", _load_lock_files, _compute_patch, _check_patch),
            Entry("jsonpatch", _load_lock_files, _compute_jsonpatch, _check_patch),
        ],
        [
            Target(
                "applies, in at most 532 operations",
                lambda ours, _: bool(ours.quality["Applies"]) and ours.quality["Operations"] <= 532,
            )
        ],
        needs_data=True,
    ),
    Case(
        "Small fixes in the standard library",
        [
            Entry("Syntagma", _load_fixes, _count_fix_lines, _summarise_counts, False, 1),
            Entry(
                "difflib",
                _load_fixes,
                lambda fixes: list(map(_count_changed_lines, fixes)),
                _summarise_counts,
                False,
                1,
            ),
        ],
        [Target("a median of at most 4 lines", lambda ours, _: ours.quality["Median lines"] <= 4)],
    ),
    Case(
        "A re-sorted array, and ten times as many records",
        [
            Entry(f"{count:,}", partial(_generate_resorted, count), _compute_patch, _check_moves)
            for count in (_RECORD_COUNT, 10 * _RECORD_COUNT)
        ],
        [
            Target(
                "the fewest moves, in 300 MB",
                lambda m, _: m.quality["Operations"] == m.quality["Fewest"] and m.megabytes <= 300,
            ),
            Target(
                "time and memory in proportion, with 30% for noise",
                lambda a, b: (
                    b.cpu_seconds <= 13 * a.cpu_seconds and b.megabytes <= 13 * a.megabytes
                ),
            ),
        ],
    ),
    Case(
        "A few changes in 1.5 MB of JSON, from text",
        [
            Entry(name, partial(_generate_edited, count), run, lambda _, n: {"Changes": n})
            for name, count, run in [
                ("Syntagma", _RECORD_COUNT, _count_changes),
                ("deepdiff", _RECORD_COUNT, _count_deepdiff_changes),
                ("jsonpatch", _RECORD_COUNT, lambda texts: len(_compute_jsonpatch(texts))),
                ("Syntagma, 15 MB", 10 * _RECORD_COUNT, _count_changes),
            ]
        ],
        [Target("10 times deepdiff's speed", lambda a, b, *_: b.cpu_seconds >= 10 * a.cpu_seconds)],
    ),
    Case(
        "A small file as a command",
        [
            Entry("diff", _write_small_files, lambda p: run_command("diff", *p), repeat_count=9),
            Entry("--help", list, lambda _: run_command("--help"), repeat_count=9),
        ],
        [Target("within 0.15 s of --help", lambda a, b: a.cpu_seconds <= b.cpu_seconds + 0.15)],
    ),
]
