"""The kernel cache, through whole processes, with Numba's private API and with the public one."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys
import numpy as np
from syntagma.core.jit import numba_internals

if "--public" in sys.argv:
    numba_internals.TESTED_VERSION = "none"
if "--full-disk" in sys.argv:
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

from numba.core import event
from syntagma.core.jit.kernels import kernel, tight_kernel
from syntagma.core.jit.simd import lanes

@tight_kernel
def add_to_row(array, addend):
    lanes.store(array, 0, lanes.add(lanes.load(array, 0), addend))

@kernel
def compute_total(array):
    add_to_row(array, 2)
    return array[0, 0] + array[0, 7]

with event.install_recorder("numba:compile") as recorder:
    total = compute_total(np.arange(8).reshape(1, 8))
print(total, "compiled" if recorder.buffer else "cached", "numba.np.linalg" in sys.modules)
"""


@pytest.fixture
def run_program(write, tmp_path):
    path = write("program.py", PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(*flags):
        command = [sys.executable, "-B", path, *flags]
        return subprocess.check_output(command, env=environment, text=True).split()

    return run


def test_second_run_loads_kernels_without_compiler_imports(run_program):
    assert run_program() == ["11", "compiled", "True"]
    assert run_program() == ["11", "cached", "False"]


def test_public_api_fallback_compiles_and_caches(run_program):
    assert run_program("--public") == ["11", "compiled", "True"]
    assert run_program("--public") == ["11", "cached", "True"]


def test_damaged_cache_is_recompiled(run_program, tmp_path):
    run_program()
    for damage in (lambda _: b"", lambda data: data[:999], lambda data: data[:999] + bytes(9999)):
        for path in (tmp_path / "cache/syntagma").iterdir():
            path.write_bytes(damage(path.read_bytes()))
        assert run_program()[:2] == ["11", "compiled"]
    assert run_program()[:2] == ["11", "cached"]


def test_full_disk_runs_without_cache(run_program, tmp_path):
    assert run_program("--full-disk")[:2] == ["11", "compiled"]
    assert list((tmp_path / "cache/syntagma").iterdir()) == []
