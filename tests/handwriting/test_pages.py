import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import syntagma
from syntagma import InputError, handwriting
from syntagma.core.errors import InputWarning
from tests.handwriting.samples import draw_letter, draw_letters, draw_page, save_image

LINES = ["ALOTZA", "TZALOL", "OATLZT"]
LETTERS = list("".join(LINES))
PAGE, BOXES = draw_page(LINES)
FIXTURES = Path(__file__).parent


@pytest.fixture(scope="module")
def model():
    return handwriting.learn(*draw_letters(range(3)))


@pytest.fixture
def saved_model(model, cli):
    model.save("model.syn")
    save_image(Path("page.png"), PAGE)
    return "model.syn"


def draw_field(letter, style):
    image = Image.new("L", (140, 140), 255)
    draw = ImageDraw.Draw(image)
    if style == "box":
        draw.rectangle((12, 12, 128, 128), outline=0, width=2)
    elif style == "underline":
        draw.line((8, 112, 132, 112), 0, 2)
    else:
        for position in range(10, 140, 30):
            draw.line((position, 0, position, 140), 150, 2)
            draw.line((0, position, 140, position), 150, 2)
    pixels = np.array(image.rotate(1.5, Image.Resampling.BILINEAR, fillcolor=255))
    if letter:
        pixels[20:120, 20:120] = np.minimum(pixels[20:120, 20:120], draw_letter(letter, 9))
    return pixels


def test_predict_pages_prints_labels_and_boxes(cli, saved_model):
    output = cli("predict", saved_model, "page.png", "--pages", "--json")
    rows = list(map(json.loads, output.splitlines()))
    assert [row["label"] for row in rows] == LETTERS
    assert [row["line"] for row in rows] == [1] * 6 + [2] * 6 + [3] * 6
    assert np.abs([row["box"] for row in rows] - BOXES).max() <= 3


@pytest.mark.parametrize(
    "transform",
    [
        lambda image: image.reduce(3),
        lambda image: image.resize((2100, 1200)),
        lambda image: image.rotate(4, Image.Resampling.BILINEAR, expand=True, fillcolor=255),
        lambda image: 255 - np.array(image),
        lambda image: np.array(image) * np.linspace(0.7, 1, image.width),
    ],
)
def test_predict_pages_is_invariant_to_scanning(transform, model):
    assert model.predict(transform(Image.fromarray(PAGE)), pages=True) == LETTERS


@pytest.mark.parametrize("style", ["box", "underline", "grid"])
def test_predict_removes_printed_lines(style, model):
    fields = [draw_field(letter, style) for letter in "ALOTZ"]
    assert model.predict(fields) == list("ALOTZ")


@pytest.mark.parametrize("style", ["box", "underline"])
def test_predict_pages_removes_form_fields(style, model):
    form = np.block([[draw_field(letter, style) for letter in line] for line in LINES])
    assert model.predict(form, pages=True) == LETTERS


def test_predict_pages_removes_squared_paper(model):
    is_line = (np.indices(PAGE.shape) % 30 < 2).any(axis=0)
    assert model.predict(np.where(is_line, np.minimum(PAGE, 150), PAGE), pages=True) == LETTERS


def test_predict_rejects_empty_box(model):
    with pytest.raises(InputError, match="is blank"):
        model.predict(draw_field(None, "box"))


def test_predict_pages_accepts_line_and_blank_page(model):
    assert model.predict(draw_page(LINES[:1])[0], pages=True) == list(LINES[0])
    assert model.predict(np.full((300, 200), 240), pages=True) == []


@pytest.mark.parametrize("lines", [["ALOTZ" * 3], ["ALOTZ" * 2] * 9])
def test_predict_names_pages_for_line_or_page(lines, model):
    with pytest.raises(InputError, match=r"not one word.*`pages=True`"):
        model.predict(draw_page(lines)[0])


def test_learn_accepts_long_word_without_ascenders():
    draw = ImageDraw.Draw(image := Image.new("L", (700, 80), 255))
    for left in range(30, 650, 26):
        draw.ellipse((left, 28, left + 20, 52), outline=0, width=3)
    assert handwriting.learn([image], ["ooo"]).predict(image) == ["ooo"]


def test_version_1_model_keeps_boxes_after_update_and_save(tmp_path):
    old = syntagma.load(FIXTURES / "points-version-1.syn")
    handwriting.learn([draw_letter("Z")], ["Z"], update=old).save(tmp_path / "updated.syn")
    for loaded in (old, syntagma.load(tmp_path / "updated.syn")):
        assert len(loaded.predict(draw_field(None, "box"))) == 1


def test_version_2_model_removes_boxes():
    assert syntagma.load(FIXTURES / "points-version-2.syn").predict(draw_field("T", "box")) == ["T"]


@pytest.mark.parametrize("name", ["scan.tiff", "scan.pdf"])
def test_predict_pages_reads_each_page_of_file(name, model, tmp_path):
    second = Image.fromarray(draw_page(LINES[::-1])[0])
    Image.fromarray(PAGE).save(
        tmp_path / name, save_all=True, append_images=[second], dpi=(150, 150)
    )
    rows = model.predict_rows(tmp_path, pages=True, page_xml=tmp_path / "out")
    assert rows["label"] == LETTERS + list("".join(LINES[::-1]))
    assert rows["page"] == [1] * 18 + [2] * 18
    assert np.abs(rows["box"][:18] - BOXES).max() <= 3
    assert len(handwriting.read(sorted(tmp_path.glob("out/*.xml")))) == 36
    with pytest.raises(InputError, match=r"several pages.*`pages=True`"):
        model.predict(tmp_path / name)


def test_predict_pages_names_damaged_pdf(model, tmp_path):
    (tmp_path / "bad.pdf").write_bytes(b"%PDF-1.7\nnothing")
    with pytest.raises(InputError, match=r"bad\.pdf: is a damaged or password-protected PDF"):
        model.predict(tmp_path / "bad.pdf", pages=True)


def test_page_xml_round_trips_as_training_data(cli, saved_model, model):
    cli("predict", saved_model, "page.png", "--pages", "--page-xml", "page")
    cli("learn", "handwriting", "page", "-o", "new.syn")
    assert syntagma.load("new.syn").predict([draw_letter(letter) for letter in "ALOTZ"]) == list(
        "ALOTZ"
    )
    Path("page/page.xml").write_text("corrected")
    with pytest.raises(InputError, match="already exists"):
        model.predict_rows("page.png", pages=True, page_xml="page")
    assert Path("page/page.xml").read_text() == "corrected"


def write_annotation(directory, words, image="page.png"):
    save_image(directory / "page.png", PAGE)
    path = directory / "page.xml"
    path.write_text(
        f'<PcGts><Page imageFilename="{image}" imageWidth="420" imageHeight="240">'
        f"{words}</Page></PcGts>"
    )
    return path


def format_word(points, text="A"):
    return (
        f'<Word><Coords points="{points}"/><TextEquiv><Unicode>{text}</Unicode></TextEquiv></Word>'
    )


def test_read_page_xml_scales_polygons_and_counts_untranscribed_words(model, tmp_path):
    words = format_word("35,35 85,35 85,85 35,85") + format_word("0,0 1,1 0,1", "")
    with pytest.warns(InputWarning, match="skipped 1 word without text"):
        images = handwriting.read(write_annotation(tmp_path, words, r"C:\scans\page.png"))
    assert model.evaluate(images) == {"accuracy": 1, "images": 1}


@pytest.mark.parametrize(
    ("words", "image", "message"),
    [
        ("<TextLine/>", "page.png", "no Word elements"),
        (format_word("1,1 2,x 3,3"), "page.png", "not numbers"),
        (format_word("1,1 2,nan 3,3"), "page.png", "3 finite points"),
        (format_word("900,1 950,1 950,9"), "page.png", "outside the image"),
        (format_word("1,1 2,2 3,1"), "other.png", "is not beside it"),
    ],
)
def test_read_page_xml_names_invalid_annotation(words, image, message, tmp_path):
    with pytest.raises(InputError, match=rf"page\.xml.*{message}"):
        handwriting.read(write_annotation(tmp_path, words, image))


def test_nearest_finds_occurrences_on_pages(cli, saved_model):
    save_image(Path("query.png"), draw_letter("Z"))
    output = cli("nearest", saved_model, "query.png", "--pages", "page.png", "--top", "3", "--json")
    boxes = sorted(
        (json.loads(line)["box"] for line in output.splitlines()), key=lambda box: box[1]
    )
    assert np.abs(boxes - BOXES[np.array(LETTERS) == "Z"]).max() <= 3


def test_report_draws_boxes_and_escapes_labels(cli, saved_model):
    images, labels = draw_letters(range(2))
    handwriting.learn(images, [f"<b>{label}" for label in labels]).save("markup.syn")
    cli("show", "markup.syn", "--pages", "page.png", "-o", "report.html")
    html = Path("report.html").read_text()
    assert html.count("<rect ") == html.count("<title>&lt;b&gt;") == len(LETTERS)
    assert "<b>" not in html
