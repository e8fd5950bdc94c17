import os
import subprocess
import sys
from types import ModuleType

import pytest

from syntagma.core.jit.fingerprint import compute_fingerprint

CALLEE = """
from typing import NamedTuple
import numpy as np
from syntagma.core.jit.kernels import kernel, tight_kernel

TABLE = np.array([1, 2])
SCALE = 3

class Pair(NamedTuple):
    left: int
    right: int

@kernel
def look_up(index):
    "Docstring."
    entry = TABLE[index]
    return Pair(entry * SCALE, 7)
"""
LIST_FINGERPRINTS = """
import importlib, pkgutil, syntagma
from syntagma.core.jit.fingerprint import compute_fingerprint

for module in pkgutil.walk_packages(syntagma.__path__, "syntagma."):
    for name, value in vars(importlib.import_module(module.name)).items():
        if hasattr(value, "jit_options"):
            print(module.name, name, compute_fingerprint(value))
"""


def fingerprint_caller(callee_source):
    callee, caller = ModuleType("syntagma.callee"), ModuleType("syntagma.caller")
    exec(callee_source, vars(callee))
    caller.callee = callee
    exec("def call(): return callee.look_up(0)", vars(caller))
    return compute_fingerprint(caller.call)


@pytest.mark.parametrize(
    ("old", "new"),
    [("[1, 2]", "[1, 5]"), ("= 3", "= 4"), (", 7", ", 8"), ("left", "top"), ("@", "@tight_")],
)
def test_fingerprint_changes_with_dependency_in_other_module(old, new):
    assert fingerprint_caller(CALLEE.replace(old, new)) != fingerprint_caller(CALLEE)


@pytest.mark.parametrize(("old", "new"), [("Docstring", "Text"), ("entry", "value")])
def test_fingerprint_ignores_docstrings_and_local_names(old, new):
    assert fingerprint_caller(CALLEE.replace(old, new)) == fingerprint_caller(CALLEE)


def test_fingerprints_of_all_kernels_are_equal_across_processes():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", LIST_FINGERPRINTS], env=os.environ | {"PYTHONHASHSEED": seed}
        ).splitlines()
        for seed in "12"
    )
    assert len(first) > 100
    assert first == second
