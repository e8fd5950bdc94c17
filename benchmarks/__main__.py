"""Run benchmark cases, each entry in a process of its own, and print a table per case."""

import argparse
import importlib
import multiprocessing
import os
import pkgutil
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.harness import (
    SCRATCH_VARIABLE,
    Case,
    Measurement,
    MissingPeerError,
    SkippedMeasurement,
    Target,
    measure_entry,
)

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    areas = [module.name for module in modules if not re.match("_|harness|peers", module.name)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("area", nargs="?", choices=areas)
    parser.add_argument("--only", default="", help="a pattern that a case's title must contain")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ[SCRATCH_VARIABLE] = scratch
        for area in [arguments.area] if arguments.area else areas:
            _run_area(area, arguments.only)


def _run_area(area: str, pattern: str) -> None:
    for case_index, case in enumerate(importlib.import_module(f"benchmarks.{area}").CASES):
        if not re.search(pattern, case.title, re.IGNORECASE):
            continue
        print(f"\n### {case.title}\n", flush=True)
        if case.needs_data and "SYNTAGMA_DATA" not in os.environ:
            print("Skipped: SYNTAGMA_DATA is not set.")
            continue
        measurements = _measure_case(area, case_index, case)
        _print_table(
            case.table(measurements) if case.table else _tabulate_entries(case, measurements)
        )
        for target in case.targets:
            print(f"{_check_target(target, measurements)}: {target.text}", flush=True)


def _check_target(target: Target, measurements: list[Measurement]) -> str:
    try:
        return "Met" if target.is_met(*measurements) else "MISSED"
    except MissingPeerError:
        return "Skipped"


def _measure_case(area: str, case_index: int, case: Case) -> list[Measurement]:
    measurements = []
    for index, entry in enumerate(case.entries):
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(entry.thread_count)))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            measurements.append(process.submit(measure_entry, area, case_index, index).result())
    return measurements


def _tabulate_entries(case: Case, measurements: list[Measurement]) -> list[list[Any]]:
    completed = [measured for measured in measurements if isinstance(measured, Measurement)]
    measures = list(dict.fromkeys(name for measured in completed for name in measured.quality))
    rows: list[list[Any]] = [
        ["", "Threads", "Seconds", "CPU seconds", "CPU ratio", "Peak MB", *measures]
    ]
    for entry, measured in zip(case.entries, measurements, strict=True):
        if isinstance(measured, SkippedMeasurement):
            rows.append([f"{entry.name} (skipped: {measured.reason})", *[""] * (5 + len(measures))])
            continue
        ratio = measured.cpu_seconds / completed[0].cpu_seconds
        costs = [measured.seconds, measured.cpu_seconds, ratio, measured.megabytes]
        quality = [_format_number(measured.quality.get(name), 5) for name in measures]
        rows.append([entry.name, entry.thread_count, *costs, *quality])
    return rows


def _print_table(cells: list[list[Any]]) -> None:
    rows = [
        [cell if isinstance(cell, str) else _format_number(cell, 3) for cell in row]
        for row in cells
    ]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")


def _format_number(value: float | None, digits: int) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


if __name__ == "__main__":
    main()
