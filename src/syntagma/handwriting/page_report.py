"""The report of transcribed pages: each word's box and label, drawn on the scan."""

import base64
import io
from collections.abc import Iterable
from functools import partial
from html import escape
from itertools import groupby

import numpy as np

from syntagma.core.errors import escape_control_characters
from syntagma.handwriting.io.greyscale import convert_to_image
from syntagma.handwriting.transcription import TranscribedPage
from syntagma.report import Figure, Page, Table

_MAX_IMAGE_SIZE = (1400, 2400)
_NOTE = "Point at a box for its distance and its matched example."


def build_transcription_report(pages: Iterable[TranscribedPage]) -> Page:
    figures, lines, word_count = [], [], 0
    for page in pages:
        scan = page.scan
        title = str(scan.id) if scan.path else f"{scan.id}, page {scan.number}"
        # Drawn at once, so that only one page is in memory at full size.
        figures.append(Figure(title, partial(str, _draw_page(page)), _NOTE))
        word_count += len(page.words)
        pairs = zip(page.words, page.labels, strict=True)
        lines += [
            (title, line, " ".join(str(label) for _, label in group))
            for line, group in groupby(pairs, lambda pair: pair[0].line)
        ]
    facts = {"pages": len(figures), "lines": len(lines), "words": word_count}
    return Page(
        "Handwritten pages", facts, [*figures, Table("Text", ["page", "line", "text"], lines)]
    )


def _draw_page(page: TranscribedPage) -> str:
    image = convert_to_image(page.scan.grey)
    width, height = image.size
    image.thumbnail(_MAX_IMAGE_SIZE)
    image.save(buffer := io.BytesIO(), "JPEG", quality=70)
    size = 0.4 * np.median([word.box[3] - word.box[1] for word in page.words] or [0])
    boxes, labels = [], []
    for word, label, distance, match in zip(*page[1:], strict=True):
        left, top, right, bottom = word.box
        text, example = (escape(escape_control_characters(str(value))) for value in (label, match))
        boxes.append(
            f'<rect x="{left}" y="{top}" width="{right - left}" height="{bottom - top}">'
            f"<title>{text}: {distance} from {example}</title></rect>"
        )
        labels.append(f'<text x="{left}" y="{top - size / 5:.1f}">{text}</text>')
    return (
        f'<svg viewBox="0 0 {width} {height}" width="{max(image.width, 600)}" role="img">'
        f'<image width="{width}" height="{height}" '
        f'href="data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"/>'
        f'<g fill="#1f6feb14" stroke="#1f6feb" stroke-width="{size / 12:.1f}">{"".join(boxes)}</g>'
        f'<g font-size="{size:.1f}" fill="#b3261e" stroke="#fff" stroke-width="{size / 5:.1f}" '
        f'paint-order="stroke" pointer-events="none">{"".join(labels)}</g></svg>'
    )
