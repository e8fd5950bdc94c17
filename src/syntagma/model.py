"""The base class of all models, and loading a model from its file."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self
from zipfile import is_zipfile

import numpy as np

from syntagma.core.errors import BinaryFileError, InputError, escape_control_characters, quote_value
from syntagma.core.io import files, model_file
from syntagma.core.io.decoding import is_mostly_utf8
from syntagma.core.io.exports import check_export_output
from syntagma.core.io.files import FilePath
from syntagma.core.io.provenance import inherit_inputs, trace_reader
from syntagma.core.model_state import CorruptModelError, ModelState
from syntagma.core.registry import KINDS
from syntagma.report import Showable

type ModelContents = tuple[dict[str, Any], dict[str, np.ndarray]]
type Exporters = Mapping[str, Callable[..., str | bytes]]
ExportFormat = Annotated[str | None, "The format to write.  [default: from the extension]"]
ForceExportOption = Annotated[bool, "Replace the output even if it is not an earlier export."]

_SIGNATURE_BYTES = 1 << 16


class Model(Showable):
    """A learned model. Its other methods are the verbs that make sense for its kind."""

    stored_kind: ClassVar[str]
    format_version: ClassVar[int] = 1

    @abstractmethod
    def store(self) -> ModelContents:
        """Return the settings and arrays that go into the model file."""

    @classmethod
    @abstractmethod
    def restore(cls, stored: ModelState) -> Model:
        """The inverse of `store`, for this format version and all earlier ones."""

    @abstractmethod
    def summary(self) -> str:
        """Return a one-line description of the model."""

    def get_exporters(self) -> Exporters:
        """Map each extension that `export` supports, without its dot, to its serialiser."""
        return {}

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Write the model file.

        Parameters
        ----------
        path : str or path-like
            The file to write, conventionally with the extension `.syn`.
        force : bool, default=False
            Replace an existing file even if it is not a model file.
        """
        model_file.check_model_output(path, force=force)
        stored = ModelState(self.stored_kind, self.format_version, *self.store())
        with inherit_inputs(self):
            model_file.write_model_file(path, stored)

    def serialise(self) -> bytes:
        """Return the contents of the model file, for a kind that converts other formats to it."""
        stored = ModelState(self.stored_kind, self.format_version, *self.store())
        return model_file.serialise_model_file(stored)

    def export(
        self, path: FilePath, *, format: ExportFormat = None, force: ForceExportOption = False
    ) -> None:
        """Write the model in another tool's format, such as DOT or word2vec.

        Parameters
        ----------
        path : str or path-like
            The file to write. It is compressed if its name ends in `.gz`, `.bz2`, `.xz` or `.zst`.
        format : str, optional
            The format to write. By default, the extension of `path`.
        force : bool, default=False
            Replace an existing file even if it is not an earlier export in this format.
        """
        with self._begin_export(path, format, force) as selected:
            files.write_file(path, self.get_exporters()[selected]())

    @contextmanager
    def _begin_export(self, path: FilePath, format: str | None, force: bool) -> Iterator[str]:
        """Validate the arguments of `export`, and yield the format that they select."""
        exporters = self.get_exporters()
        selected = (format or files.get_suffix(path)).lower().lstrip(".")
        if selected not in exporters:
            message = (
                f"there is no format {quote_value(selected)}" if selected else "no format is named"
            )
            choices = ", ".join(exporters) or "none"
            raise InputError(f"{message}; by extension or `format`, this model exports: {choices}")
        with inherit_inputs(self):
            if not force:
                check_export_output(path, selected)
            yield selected

    def _collect_mergeable(self, others: Iterable[object]) -> list[Self]:
        """Return this model and `others`, after checking that they can be merged."""
        models = [self]
        for other in others:
            if not isinstance(other, type(self)):
                raise InputError(f"models of different kinds cannot be merged: {self!r}, {other!r}")
            check_mergeable(self._get_merge_settings(), other._get_merge_settings())
            models.append(other)
        return models

    def _get_merge_settings(self) -> Mapping[str, object]:
        """Return the settings that merged models must share, by their public names."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        """Leave cached properties out of a pickle: they may be large, or hold a function."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __repr__(self) -> str:
        return f"<{escape_control_characters(self.summary())}>"


def check_mergeable(settings: Mapping[str, object], others: Mapping[str, object]) -> None:
    for name, value in settings.items():
        if value != others[name]:
            values = f"{quote_value(value)} and {quote_value(others[name])}"
            raise InputError(f"models that differ in {name} cannot be merged: {values}")


@trace_reader
def load(path: FilePath, *, encoding: str | None = None) -> Model:
    """Open a model file, or a file in a format that stands in for one: DOT, ARPA or word2vec.

    Parameters
    ----------
    path : str or path-like
        The file to open, or `-` for stdin.
    encoding : str, optional
        The encoding of a text format that is not in UTF-8. By default, it is detected.

    Returns
    -------
    Model
        An instance of the class of the stored kind.
    """
    # A large model is unpacked straight from its file, so that it is in memory only once.
    is_zip = Path(path).is_file() and is_zipfile(path)
    source = Path(path) if is_zip else files.read_bytes(path)
    return parse_model(source, files.get_source_name(path), encoding)


def parse_model(source: bytes | Path, name: str, encoding: str | None = None) -> Model:
    """Parse the model in a file's contents, or in the zip file at a path."""
    if isinstance(source, bytes) and not source.startswith(model_file.ZIP_MAGIC):
        return _load_foreign(source, name, encoding)
    if isinstance(source, Path):
        files.record_input(source)
    try:
        return _restore(model_file.read_model_file(source), name)
    except CorruptModelError as error:
        raise InputError(f"is damaged, or not a model file: {error}", file=name) from error


def _restore(stored: ModelState, name: str) -> Model:
    if stored.kind not in KINDS:
        message = f"holds a model of the unknown kind {quote_value(stored.kind)}"
        raise InputError(f"{message}; a newer version of Syntagma may open it", file=name)
    kind = KINDS[stored.kind]
    model: type[Model] = kind.resolve(kind.model)
    if stored.version > model.format_version:
        message = f"has format version {stored.version}, and this one reads {model.format_version}"
        raise InputError(f"is from a newer Syntagma: it {message}; upgrade to open it", file=name)
    return model.restore(stored)


def _load_foreign(data: bytes, name: str, encoding: str | None) -> Model:
    # One `encoding` serves a command's model and its data, and exports are always UTF-8.
    encoding = None if encoding and is_mostly_utf8(data) else encoding
    for kind in KINDS.values():
        if kind.imported and re.search(kind.imported[0], data[:_SIGNATURE_BYTES]):
            imported: Model = kind.resolve(kind.imported[1])(data, name, encoding)
            return imported
    not_a_model_error = InputError("is not a model file; `syntagma learn` writes one", file=name)
    try:
        text = files.decode_text(data, name, encoding)
    except BinaryFileError as error:
        raise not_a_model_error from error
    for kind in KINDS.values():
        if kind.foreign and re.search(kind.foreign[0], text):
            model: Model = kind.resolve(kind.foreign[1])(text, name)
            return model
    raise not_a_model_error
