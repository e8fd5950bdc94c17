"""Synthetic letters, drawn as polylines with Gaussian jitter."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from syntagma.handwriting.algorithms.skeleton import Skeleton

STROKES = {
    "A": [[(1, 9), (5, 1), (9, 9)], [(3, 6), (7, 6)]],
    "L": [[(2, 1), (2, 9), (8, 9)]],
    "O": [[(5, 1), (2, 3), (2, 7), (5, 9), (8, 7), (8, 3), (5, 1)]],
    "T": [[(1, 1), (9, 1)], [(5, 1), (5, 9)]],
    "Z": [[(1, 1), (9, 1), (1, 9), (9, 9)]],
}
LETTER_PATH = Path(__file__).with_name("letter.png")
PAGE_XML = f"""<PcGts><Page imageFilename="{LETTER_PATH}" imageWidth="100">
<Word id="w1"><Coords points="5,5 95,5 95,95 5,95"/>
<TextEquiv index="1"><Unicode>A</Unicode></TextEquiv></Word></Page></PcGts>"""


def draw_letter(letter, seed=0):
    """Black on white, 100 pixels square."""
    random, image = np.random.default_rng([seed, ord(letter)]), Image.new("L", (100, 100), 255)
    for stroke in STROKES[letter]:
        points = 15 + 7 * np.array(stroke) + random.normal(0, 2, (len(stroke), 2))
        ImageDraw.Draw(image).line(points.ravel().tolist(), 0, 5, "curve")
    return np.array(image)


def draw_letters(seeds, alphabet=STROKES):
    pairs = [(draw_letter(letter, seed), letter) for letter in alphabet for seed in seeds]
    return tuple(map(list, zip(*pairs, strict=True)))


def save_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def write_class_directories(root, seeds, alphabet=STROKES):
    for letter in alphabet:
        for seed in seeds:
            save_image(root / letter / f"{seed}.png", draw_letter(letter, seed))
    return root


def sample_ink(seed):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(30, 40)), 2)
    return smooth > np.median(smooth)


def sample_skeleton(seed):
    return Skeleton.from_ink(sample_ink(seed)).resample_evenly()


def draw_page(lines, seed=7):
    """Return a page with a letter per 120-pixel cell, and the box of each letter's ink."""
    page, boxes = np.full((120 * len(lines) + 120, 120 * len(lines[0]) + 120), 255, np.uint8), []
    for row, line in enumerate(lines):
        for column, letter in enumerate(line):
            pixels, left, top = (
                draw_letter(letter, seed + column),
                70 + 120 * column,
                70 + 120 * row,
            )
            page[top : top + 100, left : left + 100] = pixels
            boxes.append(np.add(Image.fromarray(255 - pixels).getbbox(), (left, top) * 2))
    return page, np.array(boxes)


def render_pdf(pixels):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PDF", creationDate=None, modDate=None)
    return buffer.getvalue()
