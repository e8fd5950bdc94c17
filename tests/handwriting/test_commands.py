import json
from pathlib import Path

import pytest

import syntagma
from syntagma import InputError, handwriting
from syntagma.core.errors import InputWarning
from tests.handwriting.samples import (
    STROKES,
    draw_letter,
    draw_letters,
    save_image,
    write_class_directories,
)

FIXTURES = Path(__file__).parent


@pytest.fixture
def model(cli):
    cli(
        "learn",
        "handwriting",
        write_class_directories(Path("known"), range(3), "ALT"),
        "-o",
        "model.syn",
    )
    return "model.syn"


def parse_columns(output):
    return list(zip(*(line.split("\t") for line in output.splitlines()), strict=True))


def test_predict_sorts_directory_and_skips_other_files(cli, model):
    (
        save_image(Path("new/b.PNG"), draw_letter("L", 1)),
        save_image(Path("new/a.bmp"), draw_letter("T", 9)),
    )
    for stray in ("Thumbs.db", "desktop.ini", "notes.txt", "._a.png", ".DS_Store"):
        Path("new", stray).write_text("x")
    with pytest.warns(InputWarning, match="new: skipped 3 files"):
        rows = syntagma.load(model).predict_rows("new")
    labels, files, distances, matches = (
        tuple(rows[name]) for name in ("label", "id", "distance", "nearest")
    )
    assert (labels, files) == (("T", "L"), ("new/a.bmp", "new/b.PNG"))
    assert (distances[1], matches[1]) == (0, "L/1.png")
    piped = cli("predict", model, "-", "--json", stdin=Path("new/b.PNG").read_bytes())
    assert json.loads(piped) == {"label": "L", "id": "stdin", "distance": 0, "nearest": "L/1.png"}


def test_predict_uses_natural_sort_order(cli, model):
    names = ("new/1.png", "new/a2.png", "new/A10.png", "new/b.png")
    for name in names:
        save_image(Path(name), draw_letter("L"))
    assert parse_columns(cli("predict", model, "new"))[1] == names


def test_nearest_excludes_query(cli, model):
    names, _, labels = parse_columns(cli("nearest", model, "known/A/1.png", "--top", 3))
    assert sorted(names[:2]) == ["A/0.png", "A/2.png"]
    assert labels[2] != "A"
    assert parse_columns(cli("nearest", model, "--queries", "known/L", "--top", 1))[3] == ("L",) * 3


def test_evaluate_update_and_reject(cli, model):
    write_class_directories(Path("test"), [7], "AZ")
    assert cli("evaluate", model) == "accuracy\t1\nimages\t9\n"
    assert cli("evaluate", model, "test") == "accuracy\t0.5\nimages\t2\n"
    assert cli("evaluate", model, "test/A") == "accuracy\t1\nimages\t1\n"
    assert cli("predict", model, "test/Z", "--reject").startswith("unknown\t")
    more = write_class_directories(Path("more"), [0], "Z")
    assert "10 examples" in cli("learn", "handwriting", more, "--update", model, "-o", "new.syn")
    assert cli("evaluate", "new.syn", "test") == "accuracy\t1\nimages\t2\n"


def test_update_replaces_label(cli, model):
    save_image(Path("fixed/V/0.png"), draw_letter("A", 0))
    assert "9 examples" in cli("learn", "handwriting", "fixed", "--update", model, "-o", "new.syn")
    assert cli("predict", "new.syn", "known/A/0.png").startswith("V\t")


def test_commands_report_invalid_input(cli, model):
    def get_error(*arguments):
        return cli.error("learn", "handwriting", *arguments, "-o", "other.syn")

    Path("empty").mkdir()
    Path("gone.csv").write_text("file,label\nknown/A/0.png,a\nlost.png,b\n")
    Path("bare.csv").write_text("file,label\nknown/A/0.png,a\nknown/A/1.png,\n")
    save_image(Path("set/images/a.png"), draw_letter("A"))
    Path("set/labels.csv").write_text("file,label\na.png,a\n")
    with pytest.warns(InputWarning), pytest.raises(InputError, match=r"labels\.csv: may hold the"):
        handwriting.learn("set")
    assert "an image" in cli.error(
        "learn", "handwriting", "set/labels.csv", "-o", "set/images/a.png", "--force"
    )
    assert cli("predict", model, "set/labels.csv").startswith("A\tset/images/a.png")
    assert "--label does not apply" in get_error("known", "--label", "x")
    assert "has no images" in get_error("empty")
    assert "gone.csv, line 3: there is no file 'lost.png'" in get_error("gone.csv")
    assert "1.png: has no label" in get_error("bare.csv")
    assert "the method points" in get_error("known", "--update", model, "--method", "rico")
    assert "has no label" in get_error(
        save_image(Path("loose/x.png"), draw_letter("Z")), "--update", model
    )
    save_image(Path("known/x.png"), draw_letter("Z"))
    assert "x.png: has no label" in get_error("known")
    assert "knows none of the labels" in cli.error(
        "evaluate", model, write_class_directories(Path("z"), [0], "Z")
    )
    assert not Path("other.syn").exists()
    with pytest.raises(InputError, match="need labels"):
        handwriting.learn([draw_letter("A")])
    with pytest.raises(InputError, match="each class has one example"):
        handwriting.learn(*draw_letters([0])).evaluate()


def test_report_shows_confusions_and_escapes_labels():
    images, labels = draw_letters(range(3), "AL")
    html = handwriting.learn(images, ["<b>$x$", *labels[1:]]).describe().render_html()
    assert "read as A" in html
    assert "&lt;b&gt;$x$" in html
    assert "<b>" not in html


@pytest.mark.parametrize("method", ["points", "rico-aesa"])
def test_released_model_round_trips(method, tmp_path):
    path = FIXTURES / f"{method}-version-1.syn"
    model = syntagma.load(path)
    assert model.predict(draw_letters([0])[0]) == list(STROKES)
    model.save(tmp_path / "again.syn")
    queries = draw_letters([9])[0]
    assert syntagma.load(tmp_path / "again.syn").predict_rows(queries) == model.predict_rows(
        queries
    )


def test_demo_writes_report(cli):
    assert "Handwriting recogniser" in cli("demo", "handwriting")
    assert "read as" in Path("syntagma-demo-handwriting.html").read_text()
