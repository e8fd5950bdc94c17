"""Imports of optional dependencies."""

from importlib import import_module
from typing import Any

from syntagma.core.errors import InputError


def import_extra(module: str, extra: str, feature: str) -> Any:
    """Import `module`, or raise an error that names the `extra` to install for `feature`."""
    try:
        return import_module(module)
    except ImportError as error:
        hint = f"run pip install '.[{extra}]' in Syntagma's source directory"
        raise InputError(f"{feature} needs an extra: {hint}") from error
