import inspect
import os
import subprocess
import sys

from numba import types

from syntagma.core.jit.signatures import parse_type, read_signatures, resolve_path
from tests.signatures import find_entry_kernels

# The command, limited to one package.
COMPILE_LOGS = """
from syntagma.cli import main
from syntagma.core.jit import precompilation

signatures = precompilation.read_signatures()
precompilation.read_signatures = lambda: [s for s in signatures if s.kernel_path[:5] == "logs."]
main(["compile"])
"""
LEARN_TEMPLATES = """
from numba import njit
from numba.core import event
from syntagma import logs

with event.install_recorder("numba:compile") as recorder:
    njit(lambda: 0)()
    logs.learn([f"sent {count} bytes" for count in range(9)])
print(*{entry.data["dispatcher"].py_func.__module__ for _, entry in recorder.buffer})
"""


def run_python(program, cache_directory):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_directory)}
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_compile_fills_the_cache_that_learning_reads(tmp_path):
    assert str(tmp_path) in run_python(COMPILE_LOGS, tmp_path).stdout
    result = run_python(LEARN_TEMPLATES, tmp_path)
    assert "__main__" in result.stdout  # The recorder works.
    assert "syntagma.logs" not in result.stdout


def test_compile_reports_an_unusable_cache_directory(write):
    result = run_python(COMPILE_LOGS, write("file", ""))
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "NUMBA_CACHE_DIR" in result.stderr


def test_signatures_list_every_entry_kernel():
    listed = {signature.kernel_path for signature in read_signatures()}
    assert "compression.codecs.text.plain:_code_bytes" in listed
    assert listed == set(find_entry_kernels()), "run `make signatures`"


def test_signatures_match_their_kernels_and_tuples():
    for kernel_path, arguments in read_signatures():
        argument_types = list(map(parse_type, arguments))
        inspect.signature(resolve_path(kernel_path)).bind(*argument_types)
        for argument_type in argument_types:
            if isinstance(argument_type, types.BaseNamedTuple):
                assert len(argument_type) == len(argument_type.fields), "run `make signatures`"
