"""Transcribed pages, and their output as a table, as PAGE XML and as search results."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from syntagma.core.errors import InputError
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.core.results import ResultTable
from syntagma.handwriting.algorithms.matching import Matcher
from syntagma.handwriting.algorithms.skeleton import Skeleton
from syntagma.handwriting.io.greyscale import convert_to_image
from syntagma.handwriting.io.page_xml import LabelledBox, format_page_xml
from syntagma.handwriting.io.readers import Scan
from syntagma.handwriting.pages import Word


class TranscribedPage(NamedTuple):
    """A page's words, each with its label, its distance and the name of its matched example."""

    scan: Scan
    words: list[Word]
    labels: list[Any]
    distances: list[float]
    matches: list[str | int]

    def list_locations(self) -> list[tuple[str | int, int, int, list[int]]]:
        """Return each word's file, page number, line number and box."""
        return [(self.scan.id, self.scan.number, word.line, list(word.box)) for word in self.words]


def _build_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> ResultTable:
    return ResultTable(**{name: [row[index] for row in rows] for index, name in enumerate(columns)})


def tabulate_words(pages: Iterable[TranscribedPage]) -> ResultTable:
    rows = [
        (label, *location, distance, match)
        for page in pages
        for label, location, distance, match in zip(
            page.labels, page.list_locations(), page.distances, page.matches, strict=True
        )
    ]
    return _build_table(("label", "id", "page", "line", "box", "distance", "nearest"), rows)


def search_pages(
    pages: Iterable[TranscribedPage],
    queries: Sequence[Skeleton],
    query_ids: Sequence[str | int] | None,
    build_matcher: Callable[[list[Skeleton]], Matcher],
    top: int,
) -> ResultTable:
    """Return the `top` words of `pages` for each query, nearest first."""
    skeletons, locations, labels = [], [], []
    for page in pages:
        skeletons += [word.skeleton for word in page.words]
        locations += page.list_locations()
        labels += page.labels
    if not skeletons:
        raise InputError("there are no words on `pages`")
    matcher = build_matcher(skeletons)
    rows = [
        (id, *locations[index], round(float(distance), 4), labels[index])
        for id, query in zip(query_ids or [1], queries, strict=True)
        for index, distance in zip(*matcher.find_nearest(query, top), strict=True)
    ]
    table = _build_table(("query", "name", "page", "line", "box", "distance", "label"), rows)
    if query_ids is None:
        del table["query"]
    return table


def write_page_xml(
    pages: Iterable[TranscribedPage], directory: FilePath, *, force: bool
) -> Iterator[TranscribedPage]:
    """Pass `pages` through, and after the last write each one's PAGE XML into `directory`.

    PAGE XML refers to a file of one image, so any other page is also written as PNG.
    """
    directory = Path(directory)
    if directory.exists() and not directory.is_dir():
        raise InputError("is a file, but `page_xml` needs a directory", file=str(directory))
    outputs: dict[Path, str | bytes] = {}
    for page in pages:
        scan = page.scan
        stem = Path(str(scan.id)).stem + ("" if scan.path else f"-{scan.number}")
        path, image_path = directory / f"{stem}.xml", Path(scan.path or directory / f"{stem}.png")
        if path in outputs:
            raise InputError(
                "would hold two pages; give their files different names", file=str(path)
            )
        if not scan.path:
            convert_to_image(scan.grey).save(buffer := io.BytesIO(), "PNG")
            outputs[image_path] = buffer.getvalue()
        outputs[path] = format_page_xml(
            Path(os.path.relpath(image_path.resolve(), directory.resolve())).as_posix(),
            (scan.grey.shape[1], scan.grey.shape[0]),
            [
                LabelledBox(word.line, word.box, str(label))
                for word, label in zip(page.words, page.labels, strict=True)
            ],
        )
        yield page
    directory.mkdir(parents=True, exist_ok=True)
    for path in outputs:
        files.check_output(path, replace=force)
    for path, contents in outputs.items():
        files.write_file(path, contents)
