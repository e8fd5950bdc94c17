import io

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from syntagma import InputError, handwriting
from tests.handwriting.samples import STROKES, draw_letter, draw_letters

RANDOM = np.random.default_rng(0)
RAMP = np.linspace(0.4, 1, 300)


@pytest.fixture(scope="module")
def model():
    return handwriting.learn(*draw_letters([0]))


def encode_image(image, format="PNG", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def encode_rotated(pixels):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encode_image(np.rot90(pixels), exif=exif)


def encode_with_thumbnail(pixels, thumbnail_index):
    frames = [(Image.fromarray(pixels), 0)]
    frames.insert(thumbnail_index, (Image.new("L", (9, 9)), 1))
    with TiffImagePlugin.AppendingTiffWriter(stream := io.BytesIO()) as writer:
        for frame, subfile_type in frames:
            frame.save(writer, "TIFF", tiffinfo={254: subfile_type})
            writer.newFrame()
    return stream.getvalue()


def apply_colours(pixels, ink, paper):
    return np.where(pixels[..., None] == 0, ink, paper).astype(np.uint8)


def add_page_margin(pixels):
    return np.pad(pixels, 100, constant_values=255) * 0.7 + 40


def add_ruled_lines(pixels):
    page = add_page_margin(pixels)
    page[20::45] = page[21::45] = 100
    return page


def encode_jpeg(levels):
    return encode_image(levels.clip(0, 255).astype(np.uint8), "JPEG", quality=70)


def sample_noise(level, deviation):
    return np.random.default_rng(0).normal(level, deviation, (120, 300))


LOSSLESS = {
    "light on dark": lambda p: encode_image(255 - p),
    "colour": lambda p: encode_image(apply_colours(p, (20, 30, 160), (250, 240, 200))),
    "black on nothing": lambda p: encode_image(apply_colours(p, (0, 0, 0, 255), (0, 0, 0, 0))),
    "white on nothing": lambda p: encode_image(apply_colours(p, (255,) * 4, (255, 255, 255, 0))),
    "opaque": lambda p: encode_image(Image.fromarray(p).convert("RGBA")),
    "cut out": lambda p: encode_image(
        np.pad(np.dstack([p, p | 255]), ((30, 30), (30, 30), (0, 0)))
    ),
    "palette": lambda p: encode_image(Image.fromarray(p).convert("P"), "GIF", transparency=255),
    "16 bits": lambda p: encode_image(p.astype(np.uint16) * 200 + 9000),
    "float": lambda p: encode_image(p.astype(np.float32) / 255, "TIFF"),
    "1 bit": lambda p: encode_image(p > 0, "TIFF", compression="group4"),
    "CMYK": lambda p: encode_image(Image.fromarray(p).convert("CMYK"), "TIFF"),
    "Lab": lambda p: encode_image(Image.merge("LAB", [Image.fromarray(p)] * 3), "TIFF"),
    "thumbnail first": lambda p: encode_with_thumbnail(p, 0),
    "thumbnail last": lambda p: encode_with_thumbnail(p, 1),
    "EXIF": encode_rotated,
}
LOSSY = {
    "small": lambda p: encode_image(Image.fromarray(p).resize((33, 33))),
    "large": lambda p: encode_image(Image.fromarray(p).resize((1300, 1300))),
    "tight": lambda p: encode_image(Image.fromarray(p).crop(Image.fromarray(~p).getbbox())),
    "shaded": lambda p: encode_jpeg(add_page_margin(p) * RAMP + RANDOM.normal(0, 6, (300, 300))),
    "shadow": lambda p: encode_jpeg(add_page_margin(p) * np.where(RAMP < 0.7, 0.6, 1)),
    "table": lambda p: encode_jpeg(
        np.pad(add_page_margin(p), ((0, 60), (15, 0)), constant_values=20)
    ),
    "frame": lambda p: encode_image(np.pad(p, 2)),
    "ruled": lambda p: encode_jpeg(add_ruled_lines(p)),
    "dust": lambda p: encode_jpeg(add_page_margin(p) * (RANDOM.random((300, 300)) > 0.002)),
}


@pytest.mark.parametrize("variant", [*LOSSLESS, *LOSSY])
def test_predict_is_invariant_to_image_encoding(variant, model, write):
    files = [write(f"{c}.png", (LOSSLESS | LOSSY)[variant](draw_letter(c))) for c in STROKES]
    rows = model.predict_rows(files)
    assert rows["label"] == list(STROKES)
    assert max(rows["distance"]) < (0.01 if variant in LOSSLESS else 0.12)


def test_predict_tolerates_heavy_noise(model):
    noise = np.random.default_rng(0).normal(0, 30, (300, 300))
    assert model.predict([add_page_margin(draw_letter(c)) + noise for c in STROKES]) == list(
        STROKES
    )


def test_predict_accepts_array_dtypes_and_shapes(model):
    pixels = draw_letter("Z", 1)
    for image in (pixels / 255, pixels == 0, np.dstack([pixels] * 3), Image.fromarray(pixels)):
        assert model.predict(image) == ["Z"]
    assert model.predict(np.array([pixels, draw_letter("L")])) == ["Z", "L"]
    assert model.predict([pixels.tolist()]) == ["Z"]
    for channels in (1, 3):
        assert model.predict(np.array([[pixels] * channels] * 2)) == ["Z", "Z"]
    assert model.predict([]) == []


@pytest.mark.parametrize("mode", Image.MODES)
def test_predict_accepts_every_pillow_mode(mode, model):
    image, ink = Image.new(mode, (100, 100)), Image.fromarray(draw_letter("Z") == 0)
    band_count = len(image.getbands())
    image.paste((200,) * band_count if band_count > 1 else 200, mask=ink)
    if mode in ("P", "PA"):
        image.putpalette(np.arange(256).repeat(3).tolist())
    assert model.predict(image) == ["Z"]


@pytest.mark.parametrize("seed", range(8))
def test_predict_separates_faint_ink_from_jpeg_noise(seed, model, write):
    paper = np.random.default_rng(seed).normal(220, 15, (32, 32))
    ink = 1 - np.array(Image.fromarray(draw_letter("L")).resize((32, 32))) / 255
    blank, written = (
        write(name, encode_image(levels.clip(0, 255).astype(np.uint8), "JPEG", quality=10))
        for name, levels in (("blank.jpg", paper), ("written.jpg", paper - 150 * ink))
    )
    assert model.predict(written) == ["L"]
    with pytest.raises(InputError, match="blank: no writing"):
        model.predict(blank)


PAGE = Image.fromarray(draw_letter("A"))
BAD_FILES = {
    "white": (lambda: encode_image(np.full((50, 80), 255, np.uint8)), "blank"),
    "grain": (lambda: encode_jpeg(200 * RAMP + RANDOM.normal(0, 4, (300, 300))), "blank"),
    "clipped grain": (lambda: encode_jpeg(sample_noise(252, 20)), "blank"),
    "dark grain": (lambda: encode_jpeg(sample_noise(10, 20)), "blank"),
    "blocks": (
        lambda: encode_image(sample_noise(40, 8).astype(np.uint8), "JPEG", quality=10),
        "blank",
    ),
    "speck": (lambda: encode_image(np.pad(np.zeros((1, 1), bool), 99, constant_values=1)), "blank"),
    "clear": (lambda: encode_image(np.dstack([draw_letter("A"), 0 * draw_letter("A")])), "blank"),
    "pixel": (lambda: encode_image(np.zeros((1, 1), np.uint8)), "blank"),
    "empty": (lambda: b"", "damaged"),
    "text": (lambda: b"not an image", "damaged"),
    "cut short": (lambda: encode_image(PAGE)[:200], "damaged"),
    "huge": (lambda: encode_image(Image.new("1", (9000, 9000))), "64 megapixels"),
    "huger": (lambda: encode_image(Image.new("1", (10_000, 10_000))), "64 megapixels"),
    "pages": (lambda: encode_image(PAGE, "TIFF", save_all=True, append_images=[PAGE]), "pages"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_predict_names_invalid_file(name, model, write):
    contents, message = BAD_FILES[name]
    with pytest.raises(InputError, match=f"bad.png: .*{message}"):
        model.predict([write("good.png", encode_image(PAGE)), write("bad.png", contents())])


@pytest.mark.parametrize(
    "image", [np.full((9, 9), np.nan), np.zeros((0, 5)), [1, 2], [[1], [2, 3]], [["a"]], None]
)
def test_predict_reports_position_of_invalid_array(image, model):
    with pytest.raises(InputError, match="image 2: "):
        model.predict([draw_letter("A"), image])


@pytest.mark.parametrize("method", ["points", "descriptors", "rico"])
def test_predict_classifies_or_rejects_random_pixels(method):
    model, random = handwriting.learn(*draw_letters([0]), method=method), np.random.default_rng(1)
    predicted_count = 0
    for _ in range(150):
        pixels = random.random(random.choice([1, 2, 5, 20, 90], 2)) < random.random() ** 2
        try:
            assert 0 <= model.predict_rows([pixels])["distance"][0] < np.inf
            predicted_count += 1
        except InputError:
            continue
    assert predicted_count > 30
