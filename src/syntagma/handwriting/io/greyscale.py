"""Converting an image file, a Pillow image or an array to grey levels of any range."""

import io
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import TiffImageFile

from syntagma.core.arrays import Float32Array
from syntagma.core.errors import InputError
from syntagma.core.io import files
from syntagma.handwriting.io.pdf import PDF_MAGIC, render_pdf_pages

MAX_PIXELS = 64_000_000

# Pillow runs external programs for some other formats.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "AVIF")
_WORKING_PIXELS = 1_000_000
# JPEG compression turns faint noise into flat blocks up to this many grey levels apart.
_MIN_JPEG_RANGE = 20
# In quantisation steps: the contrast that JPEG cannot resolve, and that of its noise artefacts.
_MIN_JPEG_STEPS, _MAX_JPEG_NOISE_STEPS = 0.4, 2
# TIFF's NewSubfileType tag, and its bits for a reduced copy and for a transparency mask.
_SUBFILE_TYPE, _AUXILIARY_BITS = 254, 0b101
_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
_TOO_LARGE = f"is past the limit of {MAX_PIXELS // 10**6} megapixels; crop it to the writing"


def load_greyscale(image: object, max_pixels: int | None = _WORKING_PIXELS) -> Float32Array:
    """Apply the EXIF orientation, remove transparency, and downsample to `max_pixels`."""
    if isinstance(image, str | os.PathLike):
        image, is_only_page = next(decode_pages(files.read_bytes(image)))
        if not is_only_page:
            raise InputError("has several pages or frames; to find their words, pass `pages=True`")
    pixels = _extract_pixels(image) if isinstance(image, Image.Image) else _validate_pixels(image)
    if isinstance(image, JpegImageFile) and _is_jpeg_noise(pixels, image.quantization):
        pixels = np.full_like(pixels, 255)
    channels = [
        _downsample_channel(channel, max_pixels or channel.size)
        for channel in np.moveaxis(np.atleast_3d(pixels), 2, 0)
    ]
    grey = channels[0] if len(channels) < 3 else np.dstack(channels[:3]) @ _LUMINANCE
    return grey if len(channels) % 2 else _flatten_alpha(grey, channels[-1])


def convert_to_image(grey: Float32Array) -> Image.Image:
    """Scale grey levels of any range to 8 bits."""
    darkest = min(float(grey.min()), 0)
    return Image.fromarray((255 * (grey - darkest) / (grey.max() - darkest or 1)).astype(np.uint8))


def decode_pages(data: bytes) -> Iterator[tuple[Image.Image, bool]]:
    """Yield each page, which is valid until the next, and whether it is the file's only one."""
    if data.startswith(PDF_MAGIC):
        yield from render_pdf_pages(data)
        return
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        # Seeking decodes the frames of some formats, so the size is checked on both sides of it.
        _check_pixel_count(image.size)
        indices = _list_pages(image)
        for index in indices:
            image.seek(index)
            _check_pixel_count(image.size)
            image.load()
            yield image, len(indices) == 1
    except InputError, MemoryError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise InputError(f"is damaged, or is none of {', '.join(_FORMATS)}, PDF") from error
    except Exception as error:  # Each decoder has error types of its own.
        raise InputError(f"is a damaged image ({error})") from error


def _check_pixel_count(size: tuple[int, ...]) -> None:
    if math.prod(size) > MAX_PIXELS:
        raise InputError(_TOO_LARGE)


def _list_pages(image: Image.Image) -> list[int]:
    """Return the frames that are not previews, which a camera's JPEG or a TIFF may hold."""
    if image.format == "MPO":
        return [0]
    if not isinstance(image, TiffImageFile):
        return list(range(getattr(image, "n_frames", 1)))
    frames = enumerate(ImageSequence.Iterator(image))
    return [
        index for index, _ in frames if not image.tag_v2.get(_SUBFILE_TYPE, 0) & _AUXILIARY_BITS
    ] or [0]


def _is_jpeg_noise(pixels: np.ndarray, tables: dict[int, list[int]]) -> bool:
    """Noise deviates both ways by about a quantisation step; ink deviates further, or one way."""
    if np.ptp(pixels) < _MIN_JPEG_RANGE:
        return True
    # The three lowest frequencies of the luminance table.
    step = np.take(tables[min(tables)], [0, 1, 8]).mean()
    median = np.median(pixels[::2, ::2])
    lesser, greater = sorted((median - pixels.min(), pixels.max() - median))
    is_symmetric = 2 * lesser > greater
    return bool(greater <= step * (_MAX_JPEG_NOISE_STEPS if is_symmetric else _MIN_JPEG_STEPS))


def _extract_pixels(image: Image.Image) -> np.ndarray:
    image = ImageOps.exif_transpose(image)
    # Pillow has no direct conversion from these modes to grey.
    if image.mode == "LAB":
        image = image.getchannel("L")
    elif image.mode in ("La", "RGBa"):
        image = image.convert(image.mode.upper())
    # Converting would clip more than 8 bits.
    if not image.mode.startswith(("I", "F")):
        image = image.convert("LA" if image.has_transparency_data else "L")
    return _validate_pixels(image)


def _validate_pixels(image: Any) -> np.ndarray:
    expected = "an image is an array of numbers: rows, columns and perhaps up to 4 channels"
    try:
        pixels = np.asarray(image)
    except ValueError as error:
        raise InputError(expected) from error
    if pixels.ndim == 3 and len(pixels) <= 4 < pixels.shape[2]:
        pixels = np.moveaxis(pixels, 0, 2)
    is_shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
    if pixels.dtype.kind not in "buif" or not is_shaped or not pixels.size:
        raise InputError(f"{expected}, not {pixels.dtype} of shape {pixels.shape}")
    _check_pixel_count(pixels.shape[:2])
    if not np.isfinite(pixels).all():
        raise InputError("has pixels that are not finite numbers")
    return pixels


def _downsample_channel(channel: np.ndarray, max_pixels: int) -> Float32Array:
    factor, levels = math.ceil(math.sqrt(channel.size / max_pixels)), channel.astype("f4")
    return levels if factor == 1 else np.asarray(Image.fromarray(levels).reduce(factor))


def _flatten_alpha(grey: Float32Array, alpha: Float32Array) -> Float32Array:
    """Remove the alpha channel. The opaque region is either a paper cut-out or the ink itself."""
    if alpha.min() == alpha.max():
        return grey if alpha.any() else alpha
    is_opaque = alpha > alpha.max() / 2
    opaque_levels = grey[is_opaque]
    box_area = is_opaque.any(axis=0).sum() * is_opaque.any(axis=1).sum()
    is_background = (
        len(opaque_levels) > 0.6 * box_area and np.ptp(opaque_levels) > 0.1 * opaque_levels.max()
    )
    return (
        np.where(alpha == alpha.max(), grey, np.median(opaque_levels)) if is_background else alpha
    )
