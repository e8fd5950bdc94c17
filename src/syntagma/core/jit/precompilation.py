"""Filling the kernel cache ahead of use. As a script, it compiles one package's kernels."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

from syntagma.core.errors import InputError
from syntagma.core.jit.kernels import get_cache_directory
from syntagma.core.jit.signatures import Signature, parse_type, read_signatures, resolve_path
from syntagma.core.parallel import map_blocks
from syntagma.core.progress import Progress

_PROCESS_BYTES = 200 << 20


def compile_kernels() -> Path:
    """Compile every kernel into the cache, so that no later call has to.

    Kernels that are already cached are skipped. The work runs in a process for each core.

    Returns
    -------
    Path
        The directory of the cache.
    """
    cache_directory = get_cache_directory()
    if cache_directory is None or not os.access(cache_directory, os.W_OK):
        raise InputError("the kernel cache is not writable; set NUMBA_CACHE_DIR to a directory")
    counts = Counter(map(_get_package, read_signatures()))
    packages = [package for package, _ in counts.most_common()]
    with Progress("Compiling", counts.total()) as progress:
        for package in map_blocks(
            _run_compiler, packages, estimate_memory=lambda _: _PROCESS_BYTES
        ):
            progress.advance(counts[package])
    return cache_directory


def _get_package(signature: Signature) -> str:
    return signature.kernel_path.partition(".")[0]


def _run_compiler(package: str) -> str:
    """Use a process, because Numba compiles one function at a time in each."""
    result = subprocess.run(
        [sys.executable, "-P", "-m", __name__, package], capture_output=True, text=True
    )
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"
        raise InputError(f"the kernels of '{package}' were not compiled: {cause}")
    return package


def _compile_package(package: str) -> None:
    for signature in read_signatures():
        if _get_package(signature) == package:
            argument_types = tuple(map(parse_type, signature.arguments))
            resolve_path(signature.kernel_path).get_dispatcher().compile(argument_types)


if __name__ == "__main__":
    _compile_package(sys.argv[1])
