"""The kernel cache's key: a hash of a function's bytecode and of everything that it refers to.

Numba compiles callees and global constants into a kernel. The hash follows the live objects, not
file paths or import statements, so moving a file cannot leave stale machine code in use.
"""

import hashlib
import inspect
from collections.abc import Iterable, Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_PACKAGE = __name__.partition(".")[0]


def compute_fingerprint(value: object) -> str:
    """Hash `value`. Comments, docstrings and the names of local variables do not count."""
    hasher = _Hasher()
    hasher.add_value(value)
    return hasher.digest.hexdigest()[:24]


class _Hasher:
    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self._visit_order: dict[object, int] = {}

    def add_value(self, value: Any) -> None:
        if isinstance(value, tuple | list):
            self._add_text(len(value))
            self._add_values([type(value), *value])
        elif isinstance(value, dict):
            self.add_value(list(value.items()))
        elif isinstance(value, set | frozenset):
            self._add_text(sorted(map(repr, value)))
        elif isinstance(value, np.ndarray):
            self._add_text(value.dtype, value.shape)
            self.digest.update(value.tobytes())
        elif isinstance(value, CodeType):
            self._add_code(value)
        elif isinstance(value, ModuleType):
            self._add_text(value.__name__)
        elif isinstance(value, type | FunctionType):
            self._add_definition(value)
        elif hasattr(value, "__wrapped__"):
            self._add_text(getattr(value, "jit_options", None))
            self.add_value(value.__wrapped__)
        else:
            self._add_text(value)

    def _add_values(self, values: Iterable[object]) -> None:
        for value in values:
            self.add_value(value)

    def _add_text(self, *values: object) -> None:
        self.digest.update(repr(values).encode())

    def _add_code(self, code: CodeType) -> None:
        parameter_names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        self._add_text(code.co_code, code.co_exceptiontable, code.co_names, parameter_names)
        has_docstring = bool(code.co_flags & inspect.CO_HAS_DOCSTRING)
        self._add_values(code.co_consts[has_docstring:])

    def _add_definition(self, definition: type | FunctionType) -> None:
        if definition in self._visit_order:
            self._add_text(self._visit_order[definition])
            return
        self._visit_order[definition] = len(self._visit_order)
        self._add_text(definition.__module__, definition.__qualname__)
        if not _is_internal(definition.__module__):
            return
        if isinstance(definition, FunctionType):
            self._add_values(_iterate_dependencies(definition))
        elif issubclass(definition, tuple):
            self._add_text(getattr(definition, "_fields", None))
        else:
            members = inspect.getmembers_static(definition, inspect.isfunction)
            self._add_values(member for member in members if "annotate" not in member[0])


def _iterate_dependencies(function: FunctionType) -> Iterator[object]:
    """Yield the code, defaults, closure values and globals of `function`."""
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    names = _list_names(function.__code__)
    namespaces = [function.__globals__]
    for namespace in namespaces:
        for value in (namespace[name] for name in names if name in namespace):
            yield value
            # For `module.attribute`, the bytecode lists both names.
            is_module = isinstance(value, ModuleType) and _is_internal(value.__name__)
            if is_module and all(vars(value) is not other for other in namespaces):
                namespaces.append(vars(value))


@cache
def _list_names(code: CodeType) -> tuple[str, ...]:
    """Return the global and attribute names in `code`, nested functions included."""
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return code.co_names + tuple(name for inner in nested for name in _list_names(inner))


def _is_internal(module_name: str | None) -> bool:
    return str(module_name).partition(".")[0] == _PACKAGE
