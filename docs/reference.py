"""Writes `api.md` from the signatures and docstrings of everything public."""

import inspect
import re
import typing
from annotationlib import Format
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from syntagma import Model
from syntagma.core.registry import PUBLIC_PACKAGES

type Functions = dict[str, Callable[..., Any]]

_INTRODUCTION = """# API reference

`make docs` writes this page from the source. Each area's page explains the data that its functions
take. A keyword-only parameter is also an option of the matching command. Every model has the
methods of [`Model`](#model).
"""
_DIRECTORY = Path(__file__).parent
_GUIDES = [path for path in _DIRECTORY.glob("*.md") if path.stem not in ("api", "contributing")]
# A method is public if a guide names it. The others serve the library, and may change.
_DOCUMENTED_NAMES = {
    name
    for guide in _GUIDES
    for name in re.findall(r"(?:\w\.|\)\.|`)(\w+)[(`]", guide.read_text(encoding="utf-8"))
} - {"lines", "records"}
_MODULE_PREFIX = re.compile(r"\b(?:[a-z_]+\.)+(?=\w)")
_SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-+$", re.MULTILINE)


def format_page() -> str:
    blocks = [_INTRODUCTION]
    for module in _list_public_modules():
        blocks.append(f"## {module.__name__}\n\n{_format_docstring(module)}")
        functions, classes = _list_members(module)
        blocks += _format_functions(functions)
        for name, public_class in classes.items():
            blocks.append(f"### {name}\n")
            if hasattr(public_class, "get_params"):
                blocks.append(_format_signature(name, public_class))
            blocks.append(_format_docstring(public_class))
            blocks += _format_functions(_list_methods(public_class), f"{name}.")
    return "\n".join(filter(None, blocks))


def list_public_functions() -> list[tuple[str, Callable[..., Any]]]:
    """Return the qualified name of each function and method on the page, with the function."""
    entries = []
    for module in _list_public_modules():
        functions, classes = _list_members(module)
        for class_name, public_class in classes.items():
            methods = _list_methods(public_class).items()
            functions |= {f"{class_name}.{name}": method for name, method in methods}
        entries += [(f"{module.__name__}.{name}", value) for name, value in functions.items()]
    return entries


def _list_public_modules() -> Iterator[ModuleType]:
    for name in ["syntagma", *(f"syntagma.{package}" for package in PUBLIC_PACKAGES)]:
        yield (module := import_module(name))
        yield from filter(inspect.ismodule, _get_exports(module).values())


def _get_exports(module: ModuleType) -> dict[str, Any]:
    names = module.__all__ if hasattr(module, "__all__") else _DOCUMENTED_NAMES & set(vars(module))
    return {name: getattr(module, name) for name in sorted(names)}


def _list_members(module: ModuleType) -> tuple[Functions, dict[str, type]]:
    exports = _get_exports(module).items()
    functions = {name: value for name, value in exports if inspect.isroutine(value)}
    return functions, {name: value for name, value in exports if inspect.isclass(value)}


def _list_methods(public_class: type) -> Functions:
    """Return the public methods, except those inherited from `Model` or from another kind."""
    bases = public_class.__mro__[1:]
    parents = [base for base in bases if base is Model or "stored_kind" in vars(base)]
    return {
        name: method
        for name, method in inspect.getmembers(public_class, inspect.isroutine)
        if name in _DOCUMENTED_NAMES and not name.endswith("_rows")
        if callable(method) and getattr(method, "__module__", "").startswith("syntagma")
        if not any(getattr(parent, name, None) == method for parent in parents)
    }


def _format_functions(functions: Functions, prefix: str = "") -> Iterator[str]:
    for name, function in functions.items():
        yield f"#### {prefix}{name}\n"
        yield _format_signature(name, function)
        yield _format_docstring(function)


def _format_signature(name: str, function: Callable[..., Any]) -> str:
    """Show annotations as the source spells them, and options without their help text."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    evaluated = inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
    parameters = []
    for parameter in signature.parameters.values():
        annotation = evaluated[parameter.name].annotation
        if typing.get_origin(annotation) is typing.Annotated:
            text = inspect.formatannotation(typing.get_args(annotation)[0])
            parameter = parameter.replace(annotation=_MODULE_PREFIX.sub("", text))
        if parameter.name != "self":
            parameters.append(parameter)
    signature = signature.replace(parameters=parameters)
    text = signature.format(max_width=100 - len(name), quote_annotation_strings=False)
    return f"```py\n{name}{text}\n```\n"


def _format_docstring(member: object) -> str:
    """Convert a NumPy-style docstring to Markdown."""
    docstring = inspect.getdoc(member) or ""
    # A dataclass without a docstring is given its signature as one.
    if not docstring or docstring.startswith(f"{getattr(member, '__name__', '')}("):
        return ""
    summary, *sections = _SECTION_HEADING.split(docstring)
    lines = [" ".join(summary.split()), ""]
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        lines += [f"{heading}:", ""]
        for entry in re.split(r"\n(?=\S)", body.strip()):
            declaration, _, description = entry.partition("\n")
            description = " ".join(description.split())
            lines.append(f"- `{declaration}`{description and ': '}{description}")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    (_DIRECTORY / "api.md").write_text(format_page(), encoding="utf-8")
