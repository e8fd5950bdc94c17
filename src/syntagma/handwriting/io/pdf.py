"""Rendering the pages of a PDF file with PDFium."""

import math
from collections.abc import Iterator
from contextlib import closing
from threading import Lock

from PIL import Image

from syntagma.core.errors import InputError

PDF_MAGIC = b"%PDF-"

_PIXELS_PER_POINT = 300 / 72
# Some scanners write a page size of one point per pixel.
_MAX_RENDERED_PIXELS = 16_000_000
# PDFium is not thread-safe, even for different documents.
_PDFIUM_LOCK = Lock()


def render_pdf_pages(data: bytes) -> Iterator[tuple[Image.Image, bool]]:
    """Yield each page in grey, and whether it is the only one."""
    image, page_count = _render_page(data, 0)
    yield image, page_count == 1
    for index in range(1, page_count):
        yield _render_page(data, index)[0], False


def _render_page(data: bytes, index: int) -> tuple[Image.Image, int]:
    """Return a page and the page count. A scan keeps its resolution; other pages get 300 dpi."""
    import pypdfium2

    try:
        with _PDFIUM_LOCK, closing(pypdfium2.PdfDocument(data)) as document:
            page = document[index]
            area = max(math.prod(page.get_size()), 1)
            scale = min(_PIXELS_PER_POINT, math.sqrt(_MAX_RENDERED_PIXELS / area))
            objects = list(page.get_objects())
            if len(objects) == 1 and isinstance(scan := objects[0], pypdfium2.PdfImage):
                left, bottom, right, top = scan.get_bounds()
                if (right - left) * (top - bottom) > 0.99 * area:
                    pixel_count = min(math.prod(scan.get_px_size()), 4 * _MAX_RENDERED_PIXELS)
                    # PDFium rounds the size up, which would add a pixel to an exact scale.
                    scale = math.sqrt(max(pixel_count, 1) / area) * (1 - 1e-6)
            return page.render(scale, grayscale=True).to_pil().copy(), len(document)
    except (pypdfium2.PdfiumError, ValueError) as error:
        raise InputError(f"is a damaged or password-protected PDF ({error})") from error
