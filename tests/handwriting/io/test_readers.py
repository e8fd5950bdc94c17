import pandas as pd
import pytest

from syntagma import handwriting
from syntagma.core.errors import InputWarning
from tests.handwriting.samples import (
    draw_letter,
    save_image,
    write_class_directories,
)


def read_labels(*sources):
    return handwriting.learn(handwriting.read(*sources)).examples.labels.tolist()


def test_read_labels_images_by_directory(tmp_path):
    root = write_class_directories(tmp_path / "unzipped" / "letters", [0], "AL")
    save_image(root / "L" / "more" / "1.png", draw_letter("L", 1))
    for sources in ([root], [root.parent], [root / "A", root / "L"]):
        assert read_labels(*sources) == ["A", "L", "L"]
    assert read_labels(sorted(root.glob("*/*.png"))) == ["A", "L"]
    write_class_directories(root.with_name("others"), [0], "A")
    assert read_labels(root.parent) == ["letters/A", "letters/L", "letters/L", "others/A"]
    assert read_labels([save_image(tmp_path / f"{c}.png", draw_letter(c)) for c in "OZ"]) == [
        "O",
        "Z",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "file,label\nA/0.png,007\nL/0.png,NA\n",
        "My scans\n\nWord;Page;File name\n007;1;A\\0.png\n\nNA;2;./L/0.png\n",
        "A/0.png\t007\nL/0.png\tNA\n",
        "was,scan\n007,A/0.png\nNA,L/0.png\n",
    ],
)
def test_read_accepts_table_dialects(text, tmp_path, write):
    write_class_directories(tmp_path, [0], "AL")
    examples = handwriting.learn(write("labels.csv", text)).examples
    assert (examples.labels.tolist(), examples.names) == (["007", "NA"], ["A/0.png", "L/0.png"])


def test_read_skips_and_counts_other_files(tmp_path, write):
    write_class_directories(tmp_path / "letters", [0], "AL")
    write("letters/A/font.ttf", b"\0\1\0\0")
    with pytest.warns(InputWarning, match="skipped 1 file without an image extension"):
        assert read_labels(tmp_path / "letters") == ["A", "L"]


def test_read_decodes_table_with_given_encoding(tmp_path, write):
    write_class_directories(tmp_path, [0], "A")
    path = write("labels.csv", "file,label\nA/0.png,да\n".encode("koi8-r"))
    assert handwriting.read(path, encoding="koi8-r").entries[0].label == "да"


def test_model_stores_no_absolute_path(tmp_path, write):
    root = write_class_directories(tmp_path / "letters", [0], "AL")
    paths = sorted(root.glob("*/*.png"))
    table = write("labels.csv", f"file,label\n{paths[0]},A\n{paths[1]},L\n")
    for source in (root, root / "A", paths, table):
        assert tmp_path.name not in str(handwriting.learn(source).store()[0])


def test_read_accepts_parquet_table(tmp_path):
    write_class_directories(tmp_path, [0], "AL")
    frame = pd.DataFrame({"file": ["A/0.png", "L/0.png"], "label": ["a", "l"]})
    frame.to_parquet(tmp_path / "labels.parquet")
    assert read_labels(tmp_path / "labels.parquet") == ["a", "l"]
