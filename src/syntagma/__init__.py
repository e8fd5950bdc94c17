"""Learn small, readable models from symbolic data.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from syntagma.core.errors import InputError, InputWarning
from syntagma.core.registry import PUBLIC_PACKAGES

if TYPE_CHECKING:
    from syntagma.archives import (
        Archive,
        check_archive,
        compress,
        compress_file,
        decompress,
        decompress_file,
    )
    from syntagma.core.cluster import cluster
    from syntagma.core.jit.precompilation import compile_kernels
    from syntagma.core.parallel import use_threads
    from syntagma.core.search.metric_index import aesa, laesa
    from syntagma.model import Model, load

__all__ = [
    "Archive",
    "InputError",
    "InputWarning",
    "Model",
    "aesa",
    "check_archive",
    "cluster",
    "compile_kernels",
    "compress",
    "compress_file",
    "decompress",
    "decompress_file",
    "laesa",
    "load",
    "use_threads",
]

_DEFINING_MODULES = {
    "Archive": "archives",
    "Model": "model",
    "aesa": "core.search.metric_index",
    "check_archive": "archives",
    "cluster": "core.cluster",
    "compile_kernels": "core.jit.precompilation",
    "compress": "archives",
    "compress_file": "archives",
    "decompress": "archives",
    "decompress_file": "archives",
    "laesa": "core.search.metric_index",
    "load": "model",
    "use_threads": "core.parallel",
}


def __getattr__(name: str) -> Any:
    if name in PUBLIC_PACKAGES:
        return import_module(f"syntagma.{name}")
    if name in _DEFINING_MODULES:
        return getattr(import_module(f"syntagma.{_DEFINING_MODULES[name]}"), name)
    raise AttributeError(f"module 'syntagma' has no attribute {name!r}")
