"""Write the list of signatures that `syntagma compile` reads, from those in the kernel cache."""

import dis
import importlib
import json
import pickle
import pkgutil
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType

import numpy as np
from numba import from_dtype, types

import syntagma
from syntagma.core.jit.fingerprint import compute_fingerprint
from syntagma.core.jit.kernels import get_cache_directory
from syntagma.core.jit.numba_internals.cache import CHECKSUM_BYTES
from syntagma.core.jit.signatures import SIGNATURES_PATH, parse_type


@cache
def list_modules():
    modules = pkgutil.walk_packages(syntagma.__path__, "syntagma.")
    return [importlib.import_module(module.name) for module in modules]


def format_path(module_name, name):
    return f"{module_name.removeprefix('syntagma.')}:{name}"


def is_kernel(value):
    return hasattr(value, "jit_options")


def list_python_names(code, namespace):
    """The global and attribute names in the functions of `code` that are not kernels."""
    for inner in code.co_consts:
        if isinstance(inner, CodeType) and not is_kernel(namespace.get(inner.co_qualname)):
            yield from inner.co_names
            yield from list_python_names(inner, namespace)


@cache
def find_entry_kernels():
    """The kernels that Python code calls, by import path."""
    kernels = set()
    for module in list_modules():
        code = compile(Path(module.__file__).read_bytes(), module.__file__, "exec")
        # A module can also put a kernel into an object, as a codec does.
        names = {each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_NAME"}
        names.update(list_python_names(code, vars(module)))
        imported = [value for value in vars(module).values() if isinstance(value, ModuleType)]
        for source in (module, *imported):
            kernels |= {value for name in names if is_kernel(value := vars(source).get(name))}
    return {format_path(kernel.__module__, kernel.__name__): kernel for kernel in kernels}


@cache
def find_struct_paths():
    return {
        from_dtype(value): format_path(module.__name__, name)
        for module in reversed(list_modules())
        for name, value in vars(module).items()
        if isinstance(value, np.dtype) and value.names
    }


def describe_type(numba_type):
    match numba_type:
        case types.BaseNamedTuple(instance_class=tuple_class):
            path = format_path(tuple_class.__module__, tuple_class.__name__)
            return {path: list(map(describe_type, numba_type))}
        case types.BaseTuple():
            return list(map(describe_type, numba_type))
        case types.Array(dtype=element, layout=layout, ndim=ndim, mutable=mutable):
            return f"{describe_type(element)}[{layout}{ndim}{'' if mutable else ' readonly'}]"
        case types.Record():
            return find_struct_paths()[numba_type]
    return str(numba_type)


def list_cached_signatures(kernel):
    for path in get_cache_directory().glob(f"{kernel.__name__}-{compute_fingerprint(kernel)}-*"):
        state = pickle.loads(path.read_bytes()[CHECKSUM_BYTES:])
        yield next(part.args for part in state if hasattr(part, "return_type"))


def write_signatures():
    lines = set()
    for path, kernel in find_entry_kernels().items():
        for argument_types in list_cached_signatures(kernel):
            arguments = list(map(describe_type, argument_types))
            assert tuple(map(parse_type, arguments)) == argument_types, path
            lines.add(json.dumps([path, arguments]) + "\n")
    SIGNATURES_PATH.write_text("".join(sorted(lines)))


if __name__ == "__main__":
    write_signatures()
