"""Selecting and running the comparison that fits the arguments of `syntagma diff`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from syntagma import diffs
from syntagma.cli.options import (
    reject_options,
)
from syntagma.core.errors import InputError, emit_warning
from syntagma.core.io import files
from syntagma.core.registry import KINDS
from syntagma.diffs.comparison import compare_versions, describe_update
from syntagma.diffs.io.formats import detect_format, resembles_trees
from syntagma.diffs.io.readers import Version, is_directory, read_version
from syntagma.diffs.nodes import Source

TREE_FORMATS = "penn", "braces", "terms", "conllu"
_EDIT_DISTANCE_OPTIONS = "labels", "insert", "delete", "rename", "costs"
_TABLE_SUFFIXES = ".parquet", ".pq", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
# Git passes a path, then a file, hash and mode for each side, and for a rename two more.
_GIT_ARGUMENT_COUNTS = 7, 9
# A zip file whose first member is the header of a model.
_MODEL_HEADER = re.compile(rb"PK\x03\x04.{26}model\.json", re.DOTALL)


def compare_paths(paths: Sequence[str], options: dict[str, Any]) -> Any:
    method, encoding = options.pop("method", None), options.pop("encoding", None)
    if are_git_arguments(paths):
        return _compare_for_git(paths, _get_structural_format(method, options), encoding)
    if len(paths) != 2:
        raise click.UsageError(f"Expected two paths, A and B, but got {len(paths)}.")
    if paths[0] == paths[1] == files.STANDARD_STREAM:
        raise click.UsageError("Only one of A and B can be stdin.")
    if any(map(is_directory, paths)):
        format = _get_structural_format(method, options)
        return diffs.compare_files(*paths, format=format, encoding=encoding)
    old, new = (read_version(path, encoding) for path in paths)
    if method is None and _are_models(old, new, options):
        reject_options(options, "to machines")
        return _compare_models(old, new)
    has_tree_option = (
        options.keys() & _EDIT_DISTANCE_OPTIONS or options.get("format") in TREE_FORMATS
    )
    if method == "edit-distance" or (method is None and (has_tree_option or _are_tables(old, new))):
        return _compare_trees(_parse_trees([old, new], options), options)
    if method is None and "format" not in options and _resemble_trees(old, new):
        try:
            forests = _parse_trees([old, new], options)
        except InputError as error:
            emit_warning(f"{error}; showing a line diff")
            return compare_versions(old, new, "text")
        return _compare_trees(forests, options)
    return compare_versions(old, new, _get_structural_format(method, options))


def are_git_arguments(arguments: Sequence[str]) -> bool:
    return len(arguments) in _GIT_ARGUMENT_COUNTS and all(
        re.fullmatch(r"[0-7]{6}|\.", mode) for mode in (arguments[3], arguments[6])
    )


def _get_structural_format(method: str | None, options: dict[str, Any]) -> Any:
    """Return the `format` option, and reject the options of the other method."""
    if method == "edit-distance":
        raise click.UsageError("--method edit-distance needs two files.")
    rejected = {name: options[name] for name in _EDIT_DISTANCE_OPTIONS if name in options}
    reject_options(rejected, "to a structural diff")
    if options.get("format") in TREE_FORMATS:
        raise click.UsageError(f"--format {options['format']} does not apply to a structural diff.")
    return options.get("format")


def _compare_for_git(arguments: Sequence[str], format: Any, encoding: str | None) -> diffs.Diff:
    old_name, old_path, _, old_mode, new_path, _, new_mode, *rename = arguments
    new_name = rename[0] if rename else old_name
    # As a `Path`, a file named `-` is not stdin.
    old, new = (
        replace(read_version(Path(path), encoding), name=name, is_lenient=True)
        for path, name in ((old_path, old_name), (new_path, new_name))
    )
    (file,) = compare_versions(old, new, format).files
    changes = file.changes
    if old_mode != new_mode and "." not in (old_mode, new_mode):
        changes = [describe_update(old, new, f"mode {old_mode}", f"mode {new_mode}"), *changes]
    if old_name != new_name:
        changes = [describe_update(old, new, old_name, new_name)._replace(kind="move"), *changes]
    return diffs.Diff([file._replace(changes=changes)])


def _list_sources(*versions: Version) -> list[Source]:
    return [version.source for version in versions if version.source]


def _is_model_file(version: Version) -> bool:
    return files.get_suffix(version.name) == ".syn" or bool(
        _MODEL_HEADER.match(version.data or b"")
    )


def _are_models(old: Version, new: Version, options: dict[str, Any]) -> bool:
    """A document or tree may well mention `digraph {`, so their formats take precedence."""
    if old.data is None or new.data is None:
        return False
    if _is_model_file(old) or _is_model_file(new):
        return True
    sources = _list_sources(old, new)
    if "format" in options or detect_format(*sources):
        return False
    patterns = [kind.foreign[0] for kind in KINDS.values() if kind.foreign]
    return any(
        re.search(pattern, source.text) and not resembles_trees(source)
        for pattern in patterns
        for source in sources
    )


def _are_tables(*versions: Version) -> bool:
    return any(files.get_suffix(version.name) in _TABLE_SUFFIXES for version in versions) and all(
        version.data is not None for version in versions
    )


def _resemble_trees(old: Version, new: Version) -> bool:
    if not (old.data and new.data and old.source and new.source):
        return False
    return not detect_format(old.source, new.source) and any(
        map(resembles_trees, (old.source, new.source))
    )


def _compare_models(*versions: Version) -> Any:
    from syntagma.model import parse_model

    first, second = (
        parse_model(version.data or b"", version.name, version.encoding) for version in versions
    )
    if not hasattr(first, "diff"):
        message = f"this {first.stored_kind} model has no `diff()`"
        raise InputError(message, file=versions[0].name)
    return first.diff(second)


def _parse_trees(versions: list[Version], options: dict[str, Any]) -> list[Any]:
    """Remove the options of the reader from `options`, and return a forest for each version."""
    from syntagma import trees
    from syntagma.cli.distance import pop_reader_options
    from syntagma.core.symbols import Categorical
    from syntagma.trees.io.detection import get_format_by_suffix
    from syntagma.trees.io.readers import parse_contents

    reader_options = pop_reader_options(options)
    # Python source is detected only by its extension, which a pipe or a backup copy lacks.
    if any(get_format_by_suffix(version.name) == "python" for version in versions):
        reader_options.setdefault("format", "python")
    forests = [
        parse_contents(version.source.text, version.name, None, **reader_options)
        if version.source
        else trees.read(version.name, **reader_options)
        for version in versions
    ]
    return [
        replace(forest, files=Categorical.from_values([version.name] * len(forest)))
        for forest, version in zip(forests, versions, strict=True)
    ]


def _compare_trees(forests: list[Any], options: dict[str, Any]) -> Any:
    from syntagma import trees

    return trees.diff(*forests, **options)
