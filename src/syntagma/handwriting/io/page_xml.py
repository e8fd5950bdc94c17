"""Reading and writing PAGE XML (Pletschacher and Antonacopoulos 2010), schema 2019-07-15."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from PIL import Image, ImageDraw

from syntagma.core.arrays import Float32Array, Float64Array
from syntagma.core.errors import (
    InputError,
    add_error_context,
    escape_control_characters,
    quote_value,
    warn_skipped,
)
from syntagma.core.io import files
from syntagma.core.io.documents.xml_parser import parse_documents
from syntagma.core.io.files import FilePath
from syntagma.handwriting.algorithms.word_segmentation import Box
from syntagma.handwriting.io.greyscale import load_greyscale

_NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"


class AnnotatedWord(NamedTuple):
    id: str
    text: str
    image: Float32Array


class LabelledBox(NamedTuple):
    line: int
    box: Box
    text: str


def read_page_xml(source: FilePath, encoding: str | None) -> list[AnnotatedWord]:
    """Cut out each transcribed `Word` element by its polygon."""
    name = files.get_source_name(source)
    document = parse_documents(files.read_non_empty_text(source, encoding), name, comments=False)
    with add_error_context(file=name):
        if not document.roots or (page := document.roots[0].find("{*}Page")) is None:
            raise InputError("is not PAGE XML: it has no Page element")
        elements = page.findall(".//{*}Word")
        texts = {word: text for word in elements if (text := _get_text(word))}
        if not texts:
            raise InputError("has no Word elements with text; lines alone cannot be learned")
        image_path = _find_image(Path(source), page.get("imageFilename", ""))
    with add_error_context(file=str(image_path)):
        grey = load_greyscale(image_path, max_pixels=None)
    words = []
    for index, (word, text) in enumerate(texts.items(), 1):
        with add_error_context(file=name, line=document.lines[word]):
            polygon = _parse_polygon(word, page, grey.shape)
            words.append(
                AnnotatedWord(word.get("id", str(index)), text, _crop_polygon(grey, polygon))
            )
    warn_skipped(len(elements) - len(words), "word", "without text", file=name)
    return words


def _get_text(word: Element) -> str:
    """Return the main transcription, which has the lowest index."""
    alternatives = word.findall("{*}TextEquiv")
    main = min(alternatives, key=lambda text: text.get("index", "").zfill(9), default=word)
    return " ".join(main.findtext("{*}Unicode", "").split())


def _find_image(source: Path, filename: str) -> Path:
    """Editors keep the image beside the XML file or in the directory above."""
    basename = PureWindowsPath(filename).name
    for directory in (source.parent, source.parent / ".."):
        for path in (directory / filename, directory / basename):
            if os.path.isfile(path):  # noqa: PTH113
                return path
    raise InputError(
        f"its image {quote_value(filename, 200)} is not beside it, nor one directory up"
    )


def _parse_polygon(word: Element, page: Element, shape: tuple[int, ...]) -> Float64Array:
    """Return the vertices, scaled if the image has been resized since it was annotated."""
    # Schemas before 2013 have `Point` elements.
    pairs = [
        pair.split(",")
        for coords in word.iterfind("{*}Coords")
        for pair in coords.get("points", "").split()
    ]
    pairs += [
        [point.get("x", ""), point.get("y", "")] for point in word.iterfind("{*}Coords/{*}Point")
    ]
    try:
        size = np.array(
            [page.get("imageWidth", shape[1]), page.get("imageHeight", shape[0])], float
        )
        polygon = np.array(pairs, float).reshape(len(pairs), 2)
    except ValueError as error:
        raise InputError("a word's coordinates or the page's size are not numbers") from error
    if len(polygon) < 3 or not (
        np.isfinite(polygon).all() and np.isfinite(size).all() and size.min() >= 1
    ):
        raise InputError("a word needs at least 3 finite points, on a page of positive size")
    return np.asarray(polygon.clip(0, size) / size * shape[::-1])


def _crop_polygon(grey: Float32Array, polygon: Float64Array) -> Float32Array:
    """Cut out the polygon, on a margin of its paper's colour."""
    (left, top), (right, bottom) = polygon.min(axis=0).astype(int), polygon.max(axis=0).astype(int)
    crop = grey[top : bottom + 1, left : right + 1]
    mask = Image.new("1", crop.shape[::-1])
    ImageDraw.Draw(mask).polygon((polygon - (left, top)).ravel().tolist(), 1)
    if not (is_inside := np.asarray(mask)).any():
        raise InputError("a word lies outside the image")
    paper = np.median(crop[is_inside])
    return np.pad(np.where(is_inside, crop, paper), len(crop) // 4, constant_values=paper)


def format_page_xml(
    image_filename: str, size: tuple[int, int], words: Sequence[LabelledBox]
) -> str:
    """Serialise `words`, which are in reading order, as one text region."""
    root = Element("PcGts", xmlns=_NAMESPACE)
    metadata, now = SubElement(root, "Metadata"), datetime.now(UTC).isoformat(timespec="seconds")
    for tag, text in (("Creator", "Syntagma"), ("Created", now), ("LastChange", now)):
        SubElement(metadata, tag).text = text
    page = SubElement(
        root,
        "Page",
        imageFilename=image_filename,
        imageWidth=str(size[0]),
        imageHeight=str(size[1]),
    )
    if words:
        region = _add_element(page, "TextRegion", "r1", words)
        for number, line_words in _group_lines(words):
            line = _add_element(region, "TextLine", f"l{number}", line_words)
            for index, word in enumerate(line_words, 1):
                _add_text(_add_element(line, "Word", f"l{number}w{index}", [word]), [word])
            _add_text(line, line_words)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _group_lines(words: Sequence[LabelledBox]) -> Iterator[tuple[int, list[LabelledBox]]]:
    return ((line, list(group)) for line, group in groupby(words, lambda word: word.line))


def _add_element(parent: Element, tag: str, id: str, words: Sequence[LabelledBox]) -> Element:
    boxes = np.array([word.box for word in words])
    (left, top), (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0) - 1
    element = SubElement(parent, tag, id=id)
    points = f"{left},{top} {right},{top} {right},{bottom} {left},{bottom}"
    SubElement(element, "Coords", points=points)
    return element


def _add_text(element: Element, words: Sequence[LabelledBox]) -> None:
    text = escape_control_characters(" ".join(word.text for word in words))
    SubElement(SubElement(element, "TextEquiv"), "Unicode").text = text
