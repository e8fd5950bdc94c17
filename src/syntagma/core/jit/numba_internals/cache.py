"""The kernel cache: a checksummed file of machine code for each signature."""

import hashlib
import pickle
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from syntagma.core.jit.fingerprint import compute_fingerprint

CHECKSUM_BYTES = hashlib.sha256().digest_size


class ChecksummedCache:
    """Replaces Numba's cache, which runs damaged machine code and fails on a full disk.

    Loading also skips the half second of imports that only compiling needs.
    """

    def __init__(self, path_prefix: Path) -> None:
        self.cache_path = path_prefix

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            contents = self._get_path(signature, target_context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = contents[:CHECKSUM_BYTES], contents[CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        rtsys.initialize(target_context)
        return CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        if compile_result.library.has_dynamic_globals:
            raise TypeError(f"{self.cache_path.name} embeds an address, so it cannot be cached")
        payload = dumps(compile_result._reduce())
        path = self._get_path(signature, compile_result.codegen)
        with suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent) as directory:
            temp_file = Path(directory, path.name)
            temp_file.write_bytes(hashlib.sha256(payload).digest() + payload)
            temp_file.replace(path)

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        versions = sys.version, numba.__version__, np.__version__
        settings = numba.config.BOUNDSCHECK, str(numba.config.OPT), codegen.magic_tuple()
        key = compute_fingerprint((versions, settings, list(map(_describe_type, signature))))
        return Path(f"{self.cache_path}-{key}")


def _describe_type(numba_type: Any) -> object:
    """Add to a type's name the class of each named tuple in it, whose field order matters."""
    element_types = getattr(numba_type, "types", ())
    tuple_class = getattr(numba_type, "instance_class", None)
    return str(numba_type), tuple_class, list(map(_describe_type, element_types))
