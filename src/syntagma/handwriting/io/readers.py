"""Finding images and their labels in directories, tables and Python objects."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from syntagma.core.arrays import Float32Array
from syntagma.core.errors import (
    InputError,
    add_error_context,
    format_values,
    quote_value,
    warn_skipped,
)
from syntagma.core.io import files
from syntagma.core.io.files import EncodingOption, FilePath
from syntagma.core.io.provenance import trace_reader
from syntagma.core.io.tables import LABEL_COLUMN_NAMES, is_binary_table, read_table
from syntagma.core.parallel import map_items
from syntagma.core.validation import check_unused, flatten_paths
from syntagma.handwriting.algorithms.binarisation import PAGE_HINT, binarise_image
from syntagma.handwriting.algorithms.registration import MAX_POINTS
from syntagma.handwriting.algorithms.skeleton import Skeleton
from syntagma.handwriting.io.greyscale import decode_pages, load_greyscale
from syntagma.handwriting.io.page_xml import read_page_xml

# HEIC is listed so that its files raise an error instead of being skipped silently.
_IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".avif", ".heic", ".heif"),
)
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_FILE_COLUMNS = ("file", "filename", "path", "filepath", "image", "imagepath", "img")
_LABEL_COLUMNS = (*LABEL_COLUMN_NAMES, "word", "text", "transcription")


class Entry(NamedTuple):
    """One image. `id` identifies it in results and errors, and `name` in a model."""

    image: object
    id: str | None = None
    name: str | None = None
    label: object = None


class Scan(NamedTuple):
    """A page, with its `number` in the source `id`. `path` is set if it is a whole image file."""

    grey: Float32Array
    id: str | int
    number: int
    path: FilePath | None


@dataclass(frozen=True)
class Images:
    """A list of images that are decoded only when needed.

    Parameters
    ----------
    entries : sequence of Entry
        Each image with its identifier, name and label.
    folder : str, optional
        The name of the directory, if all images are in one. They then have no labels.
    unread_table : str, optional
        A table in a directory without classes, which may therefore hold the labels.
    """

    entries: Sequence[Entry]
    folder: str | None = None
    unread_table: str | None = None

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def ids(self) -> list[str | int]:
        """Each image's identifier or, for an array, its position counted from 1."""
        return [entry.id or index for index, entry in enumerate(self.entries, 1)]

    def extract_skeletons(
        self, select_points: Callable[[Skeleton], Skeleton], max_elongation: float | None
    ) -> list[Skeleton]:
        """`max_elongation` separates words from lines. `None` also leaves boxes and pages as is."""

        def extract_skeleton(index: int) -> Skeleton:
            entry = self.entries[index]
            with add_error_context(file=entry.id or f"image {index + 1}"):
                grey = load_greyscale(entry.image)
                traced = Skeleton.from_ink(binarise_image(grey, checks_layout=bool(max_elongation)))
                if len((skeleton := select_points(traced)).parents) > MAX_POINTS:
                    raise InputError(f"has too many strokes for one word; {PAGE_HINT}")
                if max_elongation and traced.is_text_line(max_elongation):
                    raise InputError(f"is a line of text, not one word; {PAGE_HINT}")
            return skeleton

        return map_items("Reading images", extract_skeleton, range(len(self)))

    def iterate_scans(self) -> Iterator[Scan]:
        """Decode each page of each image at full size, one at a time."""
        for id, (image, *_) in zip(self.ids, self.entries, strict=True):
            with add_error_context(file=id if isinstance(id, str) else f"image {id}"):
                if not isinstance(image, str | os.PathLike):
                    yield Scan(load_greyscale(image, None), id, 1, None)
                    continue
                is_image_file = files.is_regular_file(image) and is_image_name(os.fspath(image))
                for number, (page, is_only) in enumerate(decode_pages(files.read_bytes(image)), 1):
                    path = image if is_only and is_image_file else None
                    yield Scan(load_greyscale(page, None), id, number, path)


type ImageSource = FilePath | Image.Image | ArrayLike
type ImageInput = Images | ImageSource | Iterable[ImageSource]


@trace_reader
def read(
    *sources: FilePath | Iterable[FilePath],
    label: Annotated[str | None, "A table's column of labels."] = None,
    id: Annotated[str | None, "A table's column of file names."] = None,
    encoding: EncodingOption = None,
) -> Images:
    """List the images in files, directories, and tables of file names and labels.

    Parameters
    ----------
    *sources : str, path-like or iterable of these
        Image or PDF files, directories, PAGE XML files, or tables in CSV, TSV, Parquet or xlsx.
    label : str, optional
        A table's column of labels. By default it is detected from the header.
    id : str, optional
        A table's column of file names. By default it is detected from the header or contents.
    encoding : str, optional
        The text encoding of a table or of PAGE XML, such as `cp1252`. By default, it is detected.

    Returns
    -------
    Images
        The images with their labels, not yet decoded.
    """
    paths = [path for source in flatten_paths(sources) for path in _expand_documents(source)]
    if not any(map(_is_table, paths)):
        unused_encoding = None if any(map(_is_page_xml, paths)) else encoding
        check_unused("images without a table", label=label, id=id, encoding=unused_encoding)
    parts = [
        (_read_table(path, label, id, encoding), None)
        if _is_table(path)
        else (_read_annotated_words(path, encoding), None)
        if _is_page_xml(path)
        else _read_source(path, is_only_source=len(paths) == 1)
        for path in paths
    ]
    entries, table = [entry for part, _ in parts for entry in part], None
    if len({entry.label for entry in entries}) == 1:
        table = min(map(str, Path(paths[0]).glob("[!.]*.[ct]sv")), default=None)
    class_directory, *other_directories = {class_directory for _, class_directory in parts}
    if other_directories or class_directory is None:
        return Images(entries, None, table)
    unlabelled = [entry._replace(name=Path(str(entry.name)).name, label=None) for entry in entries]
    return Images(unlabelled, class_directory.name, table)


def _expand_documents(source: FilePath) -> Sequence[FilePath]:
    """Replace a directory that has no images by its PAGE XML files, or else by its PDF files."""
    paths = files.walk_directory(source) if Path(source).is_dir() else []
    suffixes = list(map(files.get_suffix, paths))
    document_suffix = ".xml" if ".xml" in suffixes else ".pdf"
    if document_suffix not in suffixes or not set(suffixes).isdisjoint(_IMAGE_SUFFIXES):
        return [source]
    documents = [path for path in paths if files.get_suffix(path) == document_suffix]
    reason = f"without the extension {document_suffix}"
    warn_skipped(len(paths) - len(documents), "file", reason, file=files.get_source_name(source))
    return _sort_naturally(documents)


def _is_page_xml(path: FilePath) -> bool:
    return files.get_suffix(path) == ".xml" and not Path(path).is_dir()


def _read_annotated_words(source: FilePath, encoding: str | None) -> list[Entry]:
    return [
        Entry(image, f"{files.get_source_name(source)}#{id}", f"{Path(source).name}#{id}", text)
        for id, text, image in read_page_xml(source, encoding)
    ]


def _is_table(path: FilePath) -> bool:
    if (suffix := files.get_suffix(path)) in _IMAGE_SUFFIXES or Path(path).is_dir():
        return False
    return suffix in _TABLE_SUFFIXES or is_binary_table(path)


def _read_source(source: FilePath, *, is_only_source: bool) -> tuple[list[Entry], Path | None]:
    """Return the entries of `source`, and the directory that labels all of them, if any."""
    paths, directory = [source], Path(source).parent
    if Path(source).is_dir():
        image_paths, directory = _list_images(source), Path(source)
        is_direct = [path.parent == directory for path in image_paths]
        # Among several sources, a directory with images of its own is one class, including its
        # subdirectories.
        is_class = all(is_direct) if is_only_source else any(is_direct)
        if not is_class:
            return _label_by_directory(directory, image_paths), None
        paths = [*image_paths]
    absolute = Path(os.path.abspath(directory))  # noqa: PTH100
    names = [f"{absolute.name}/{Path(path).relative_to(directory).as_posix()}" for path in paths]
    return list(
        map(Entry, paths, map(files.get_source_name, paths), names, repeat(absolute.name))
    ), absolute


def _list_images(directory: FilePath) -> list[Path]:
    all_paths = files.walk_directory(directory)
    paths = [path for path in all_paths if files.get_suffix(path) in _IMAGE_SUFFIXES]
    name = files.get_source_name(directory)
    if not paths:
        raise InputError("this directory has no images", file=name)
    warn_skipped(len(all_paths) - len(paths), "file", "without an image extension", file=name)
    return _sort_naturally(paths)


def _sort_naturally(paths: list[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: list(map(_compute_natural_key, path.parts)))


def _compute_natural_key(name: str) -> list[str | int]:
    """Return a case-insensitive natural sort key: `a2` precedes `A10`."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


def _label_by_directory(root: Path, paths: list[Path]) -> list[Entry]:
    """Label each image by its outermost directory below `root` that directly contains images."""
    image_directories = {path.parent for path in paths} - {root}
    classes = {
        directory: min(
            image_directories.intersection([directory, *directory.parents]),
            key=lambda ancestor: len(ancestor.parts),
        )
        for directory in image_directories
    }
    common_parent = os.path.commonpath([directory.parent for directory in classes.values()])
    labels = {
        directory: class_directory.relative_to(common_parent).as_posix()
        for directory, class_directory in classes.items()
    }
    return [
        Entry(path, str(path), path.relative_to(root).as_posix(), labels.get(path.parent))
        for path in paths
    ]


def _read_table(
    source: FilePath, label: str | None, id: str | None, encoding: str | None
) -> list[Entry]:
    name, known_names = files.get_source_name(source), (*_FILE_COLUMNS, *_LABEL_COLUMNS)
    table = read_table(source, encoding, known_names=known_names)
    if any(map(is_image_name, table.header)):
        table = read_table(source, encoding, header=False)
    columns = range(len(table.header))
    named_column = table.find_column("`id`", id, _FILE_COLUMNS)
    by_contents = (column for column in columns if is_image_name(table.get_column_texts(column)[0]))
    if (path_column := next(by_contents, None) if named_column is None else named_column) is None:
        message = f"none of the columns {format_values(table.header)} names image files"
        raise InputError(f"{message}; choose one with `id`", file=name)
    label_column = table.find_column("`label`", label, _LABEL_COLUMNS)
    if label_column is None and len(columns) == 2:
        label_column = 1 - path_column
    labels = (
        [""] * len(table.line_numbers)
        if label_column is None
        else table.get_column_texts(label_column)
    )
    entries, resolve_path = [], _build_path_resolver(Path(source).parent)
    for row, (path_text, text) in enumerate(
        zip(table.get_column_texts(path_column), labels, strict=True)
    ):
        relative = PurePosixPath(path_text.replace("\\", "/"))
        if not os.path.isfile(path := resolve_path(relative)):  # noqa: PTH113
            raise table.create_error(row, f"there is no file {quote_value(path, 200)}")
        entry_name = relative.name if relative.is_absolute() else str(relative)
        entries.append(Entry(path, str(path), entry_name, " ".join(text.split()) or None))
    return entries


def _build_path_resolver(base: Path) -> Callable[[PurePosixPath], Path]:
    """Resolve paths against `base`, or else against its only subdirectory that has the file."""
    subdirectories = [path for path in base.iterdir() if path.is_dir()]

    def resolve_path(relative: PurePosixPath) -> Path:
        if os.path.lexists(base / relative):
            return base / relative
        candidates = [
            directory / relative
            for directory in subdirectories
            if os.path.lexists(directory / relative)
        ]
        return candidates[0] if len(candidates) == 1 else base / relative

    return resolve_path


def is_image_name(text: str) -> bool:
    return text.lower().endswith(_IMAGE_SUFFIXES)


def as_images(images: Any) -> Images:
    """Convert one or more paths or images. An array's third axis of up to 4 is its channels."""
    if isinstance(images, Images):
        return images
    if isinstance(images, str | os.PathLike):
        return read(images)
    is_array = isinstance(images, np.ndarray) and images.dtype != object
    is_single_image = is_array and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4))
    sources = [images] if is_single_image or not isinstance(images, Iterable) else list(images)
    if sources and all(isinstance(image, str | os.PathLike) for image in sources):
        return read(sources)
    return Images([Entry(image) for image in sources])
