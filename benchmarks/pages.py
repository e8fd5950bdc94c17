"""Finding and reading the words of whole pages beside Tesseract, and digits on printed forms.

The constants were tuned on the first three Washington pages. Each other page is read by a model of
the remaining four pages' words.
"""

import csv
import io
import os
import shutil
import subprocess
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.handwriting import load_mnist
from benchmarks.harness import (
    Case,
    Entry,
    MissingPeerError,
    Quality,
    Target,
    get_data_path,
    get_scratch_directory,
)
from syntagma import InputError, handwriting

STYLES = ("plain", "box", "underline", "grid")

_HELD_OUT_PAGES = ("273.jpg", "274.jpg")
_WORD_TEMPLATE = (
    '<Word><Coords points="{polygon}"/><TextEquiv><Unicode>{label}</Unicode></TextEquiv></Word>'
)
_CELL_SIZE, _FORM_COLUMNS, _DIGIT_COUNT = 112, 10, 120


class AnnotatedPage(NamedTuple):
    """`labels` has `None` for a word that the model does not have."""

    model: Any
    image: Image.Image
    boxes: np.ndarray
    labels: list[str | None]


def _read_words() -> list[dict[str, str]]:
    with get_data_path("pages/words.tsv").open() as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def _write_page_xml(page: str) -> str:
    words = "".join(
        _WORD_TEMPLATE.format_map(row)
        for row in _read_words()
        if row["page"] == page and row["label"]
    )
    path = get_scratch_directory("pages") / f"{page}.xml"
    image_path = get_data_path(f"pages/{page}").resolve()
    path.write_text(f'<PcGts><Page imageFilename="{image_path}">{words}</Page></PcGts>')
    return str(path)


def _learn_without(page: str) -> Any:
    """The model is saved, because each entry runs in a process of its own."""
    from syntagma import load

    if not (path := get_scratch_directory("pages") / f"{page}.syn").exists():
        others = sorted({row["page"] for row in _read_words()} - {page})
        handwriting.learn(list(map(_write_page_xml, others))).save(path)
    return load(path)


def _load_pages(scale: float) -> list[AnnotatedPage]:
    pages = []
    for page in _HELD_OUT_PAGES:
        rows, model = [row for row in _read_words() if row["page"] == page], _learn_without(page)
        image = Image.open(get_data_path(f"pages/{page}"))
        image = image.resize([round(scale * side) for side in image.size])
        boxes = [[int(row[side]) for side in ("left", "top", "right", "bottom")] for row in rows]
        vocabulary = model.examples.labels.vocabulary
        labels = [row["label"] if row["label"] in vocabulary else None for row in rows]
        pages.append(AnnotatedPage(model, image, scale * np.array(boxes), labels))
    return pages


def _match_boxes(expected: np.ndarray, detected: np.ndarray) -> dict[int, int]:
    """Pair boxes one to one, greedily by intersection over union, down to 0.5."""
    a, b = expected[:, None], detected[None]
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    intersection = sides.clip(0).prod(axis=-1)
    areas = sum((boxes[..., 2:] - boxes[..., :2]).prod(axis=-1) for boxes in (a, b))
    overlap, matches = intersection / (areas - intersection), {}
    for row, column in sorted(np.argwhere(overlap >= 0.5), key=lambda pair: -overlap[*pair]):
        if row not in matches and column not in matches.values():
            matches[row] = column
    return matches


def _measure_pages(pages: list[AnnotatedPage], results: list[dict[str, list[Any]]]) -> Quality:
    match_count, box_count, is_correct = 0, 0, []
    for page, result in zip(pages, results, strict=True):
        matches = _match_boxes(page.boxes, np.array(result["box"]))
        match_count += len(matches)
        box_count += len(page.boxes) + len(result["box"])
        is_correct += [
            index in matches and result["label"][matches[index]] == label
            for index, label in enumerate(page.labels)
            if label
        ]
    return {"F1": 2 * match_count / box_count, "Accuracy": np.mean(is_correct)}


def _read_with_syntagma(pages: list[AnnotatedPage]) -> list[Any]:
    return [page.model.predict_rows(page.image, pages=True) for page in pages]


def _read_with_tesseract(mode: int, pages: list[AnnotatedPage]) -> list[Any]:
    if not shutil.which("tesseract"):
        raise MissingPeerError("tesseract is not installed")
    results = []
    for page in pages:
        page.image.save(buffer := io.BytesIO(), "PPM")
        output = subprocess.run(
            ["tesseract", "-", "-", "--psm", str(mode), "-c", "tessedit_create_tsv=1"],
            input=buffer.getvalue(),
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
            capture_output=True,
            check=True,
        ).stdout.decode()
        table = csv.DictReader(output.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
        rows = [row for row in table if (row["text"] or "").strip()]
        boxes = np.array(
            [[int(row[key]) for key in ("left", "top", "width", "height")] for row in rows]
        )
        boxes[:, 2:] += boxes[:, :2]
        results.append({"box": boxes, "label": [row["text"].strip(".,;:-") for row in rows]})
    return results


def _draw_rules(style: str, offset: int) -> Image.Image:
    draw = ImageDraw.Draw(image := Image.new("L", (_CELL_SIZE, _CELL_SIZE), 255))
    if style == "box":
        draw.rectangle((8, 8, 103, 103), outline=30, width=2 + offset % 2)
    elif style == "underline":
        draw.line((8, 86 + offset // 2, 103, 86 + offset // 2), 30, 2)
    elif style == "grid":
        for position in range(offset, _CELL_SIZE, 28):
            draw.line((position, 0, position, _CELL_SIZE), 140, 2)
            draw.line((0, position, _CELL_SIZE, position), 140, 2)
    return image


def _place_digit(digit: np.ndarray, rules: Image.Image, x: int, y: int) -> Image.Image:
    cell = Image.new("L", rules.size, 255)
    cell.paste(Image.fromarray(digit).resize((84, 84), Image.Resampling.BICUBIC), (x, y))
    return Image.fromarray(np.minimum(cell, rules))


def draw_cell(digit: np.ndarray, style: str, random: np.random.Generator) -> np.ndarray:
    """One digit, off centre, rotated by up to 2 degrees, with noise."""
    offset, x, y = random.integers(4, 25, 3).tolist()
    cell = _place_digit(digit, _draw_rules(style, offset), x, y)
    cell = cell.rotate(random.uniform(-2, 2), Image.Resampling.BILINEAR, fillcolor=255)
    return (0.9 * np.array(cell) + random.normal(8, 3, cell.size)).clip(0, 255).astype(np.uint8)


def draw_form(digits: list[np.ndarray], style: str) -> Image.Image:
    """Rows of cells, rotated by 1 degree."""
    row_count = len(digits) // _FORM_COLUMNS
    form = Image.new("L", (_CELL_SIZE * (_FORM_COLUMNS + 2), _CELL_SIZE * (row_count + 2)), 255)
    for index, digit in enumerate(digits):
        row, column = divmod(index, _FORM_COLUMNS)
        cell = _place_digit(digit, _draw_rules(style, 10), 14, 14)
        form.paste(cell, (_CELL_SIZE * (column + 1), _CELL_SIZE * (row + 1)))
    return form.rotate(1, Image.Resampling.BILINEAR, fillcolor=255)


def _load_digits() -> tuple[Any, list[np.ndarray], np.ndarray]:
    images, labels, is_held_out = load_mnist()
    examples = np.flatnonzero(~is_held_out)[::2]
    queries = np.random.default_rng(0).permutation(np.flatnonzero(is_held_out))[:_DIGIT_COUNT]
    model = handwriting.learn([images[index] for index in examples], labels[examples])
    return model, [images[index] for index in queries], labels[queries]


def _classify_cell(model: Any, cell: np.ndarray) -> int | None:
    try:
        return model.predict(cell)[0]
    except InputError:
        return None


def _read_digits(data: tuple[Any, list[np.ndarray], np.ndarray]) -> Quality:
    """A form's digit is correct if it is the only word in its cell and has the right label."""
    (model, digits, labels), quality = data, {}
    for style in STYLES:
        random = np.random.default_rng(0)
        predictions = [_classify_cell(model, draw_cell(digit, style, random)) for digit in digits]
        quality[style] = np.mean(predictions == labels)
        rows = model.predict_rows(draw_form(digits, style), pages=True)
        columns, lines = (np.reshape(rows["box"], (-1, 2, 2)).mean(axis=1) // _CELL_SIZE - 1).T
        cells = lines * _FORM_COLUMNS + columns
        quality[f"{style} form"] = np.mean(
            [
                np.array(rows["label"])[cells == index].tolist() == [label]
                for index, label in enumerate(labels)
            ]
        )
    return quality


def _build_page_entry(name: str, read: Any, scale: float = 1) -> Entry:
    return Entry(name, partial(_load_pages, scale), read, _measure_pages, repeat_count=1)


CASES = [
    Case(
        "Two Washington pages, held out",
        [
            _build_page_entry("syntagma", _read_with_syntagma),
            _build_page_entry("at half the resolution", _read_with_syntagma, 0.5),
            _build_page_entry("at 1.5 times the resolution", _read_with_syntagma, 1.5),
            _build_page_entry("tesseract --psm 3", partial(_read_with_tesseract, 3)),
            _build_page_entry("tesseract --psm 6", partial(_read_with_tesseract, 6)),
        ],
        [
            Target("F1 of 0.93", lambda *runs: min(run.quality["F1"] for run in runs[:3]) >= 0.93),
            Target(
                "accuracy of 0.88",
                lambda *runs: min(run.quality["Accuracy"] for run in runs[:3]) >= 0.88,
            ),
            Target(
                "3 CPU seconds a page",
                lambda ours, *_: ours.cpu_seconds <= 3 * len(_HELD_OUT_PAGES),
            ),
        ],
        needs_data=True,
    ),
    Case(
        f"{_DIGIT_COUNT} digits on printed forms, singly and as a page",
        [
            Entry(
                "syntagma",
                _load_digits,
                _read_digits,
                lambda _, quality: quality,
                warm_up=False,
                repeat_count=1,
            )
        ],
        [
            Target(
                "95% in boxes",
                lambda ours: min(ours.quality["box"], ours.quality["box form"]) >= 0.95,
            )
        ],
        needs_data=True,
    ),
]
