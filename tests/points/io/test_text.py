import numpy as np
import pandas as pd
import pytest

from syntagma import InputError, points

ROWS = [[1.5, 2.25, -3], [4, 5.5, 6], [7.75, 8, 9]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2.25 -3\r\n\r\n  4\t5.5  6\r\n7.75 8 9",
        "3\n1.5 2.25 -3\n# a remark\n4 5.5 6\n7.75 8 9\n",
        "\ufeffSite 12, day 3\n\nX (m),Y (m),Z (m)\n1.5,2.25,-3\n4,5.5,6\n7.75,8,9\n",
        "Z;id;Easting;Northing\n-3;a;1,5;2,25\n6;b;4;5,5\n9;#c;7,75;8\n",
        "x,y,z\nm,m,m\n1.5,2.25,-3\n4,5.5,6\n7.75,8,9\n",
        ",0,1,2\n0,1.5,2.25,-3\n1,4,5.5,6\n2,7.75,8,9\n",
        "x,y,z\n-,-,-\n1.5,2.25,-3\n4,5.5,6\n7.75,8,9\n,,\n,,\n",
        "y,x,z\n2.25,1.5,-3,\n5.5,4,6,\n8,7.75,9,\n",
        "# x,y,z\n1.5 2.25 -3\n4 5.5 6\n7.75 8 9\n",
        "1,5 2,25 -3,0\n4,0 5,5 6,0\n7,75 8,0 9,0\n",
        "Scan 1 of 2, 2024-03-01\n1.5 2.25 -3 east\n4 5.5 6 x\n7.75 8 9 b\n",
        "//X Y Z\n1.5 2.25 -3\n4 5.5 6\n7.75 8 9\n",
        "1,5\t2,25\t-3\n4\t5,5\t6\n7,75\t8\t9\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_reader_accepts_common_dialects(round_trip, text, encoding):
    round_trip("scan.txt", text.removeprefix("\ufeff" * (encoding != "utf-8")).encode(encoding))
    assert points.read("back-scan.txt").positions.tolist() == ROWS


def test_text_reader_keeps_first_point(write):
    assert len(points.read(write("a.xyz", "0 1 2\n0.5 1.5 2.5\n"))) == 2


def test_text_reader_keeps_empty_grid_rows(round_trip):
    round_trip("frame.csv", "x,y,z\n" + ",,\n" * 700 + "1,2,3\n,,\n")
    gaps = np.isnan(points.read("back-frame.csv").positions[:, 0])
    assert gaps.tolist() == [True] * 700 + [False, True]


def test_text_writer_rounds_to_lattice(tmp_path):
    scan = points.Cloud(np.float32([[636896.3125, 0.035, 1]]))
    points.write(points.decompress(points.compress(scan, precision=0.001)), tmp_path / "a.xyz")
    assert (tmp_path / "a.xyz").read_text() == "636896.312 0.035 1.0\n"


def test_text_writer_keeps_precision_of_changed_attribute(write):
    cloud = points.read(path := write("a.csv", "x,y,z,heat\n1,2,3,0.50\n"))
    cloud.attributes["heat"] /= 64
    points.write(cloud, path)
    assert path.read_text().endswith(",0.0078125\n")


def test_text_attributes_keep_their_format(round_trip):
    table = 'A title\nid,x,y,z,nx,note,big\n007,1.5,2.0,3.0,-0.000,"a, ""b""",9007199254740993\n'
    table += "8,nan,nan,nan,1.100,,1\n"
    assert round_trip("scan.csv", table).decode() == table
    assert points.read("scan.csv").attributes["nx"].tolist() == [0, 1.1]


@pytest.mark.parametrize("row", ["1.5, 2, 3, 7, 8", "1.5 2 3 7 8"])
def test_text_reader_strips_separators_from_names(row, write):
    cloud = points.read(write("a.txt", f"x, y, z, red, green\n{row}\n"))
    assert list(cloud.attributes) == ["red", "green"]


def test_text_reader_separates_comments_from_count_and_header(write):
    cloud = points.read(write("a.pts", "# units: survey feet\n2\n1 2 3\n# moved\n4 5 6\n"))
    assert cloud.comments == ["units: survey feet", "moved"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_text_writer_escapes_formulas(suffix, tmp_path):
    cloud = points.Cloud(np.eye(3), {"@name": ["=1+1", "-0.5", "a"], "n": ["-1e-3", "2", "3"]})
    points.write(cloud, path := tmp_path / f"a{suffix}")
    assert points.read(path).attributes["'@name"].tolist() == ["'=1+1", "-0.5", "a"]
    assert points.read(path).attributes["n"].tolist() == ["-1e-3", "2", "3"]


def test_read_accepts_parquet(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["x", "y", "z"]).assign(name=["a", "b", "c"])
    frame.iloc[:, ::-1].to_parquet(tmp_path / "a.parquet")
    cloud = points.read(tmp_path / "a.parquet")
    assert (cloud.positions.tolist(), cloud.attributes["name"].tolist()) == (ROWS, ["a", "b", "c"])


def test_text_reader_keeps_line_breaks_in_quoted_cells(round_trip):
    table = '"site\nname",x,y,z\n"a\nb",1.5,2.0,3.0\nc,4.0,5.0,6.0\n'
    assert round_trip("scan.csv", table).decode() == table
    assert points.read("scan.csv").attributes["site name"].tolist() == ["a\nb", "c"]


def test_text_reader_rejects_totals_row(write):
    rows = "id,x,y,z\na,101.5,2.25,-3\nb,104,5.5,6\nc,107.75,8,9\nSumme,313.25,15.75,12\n"
    with pytest.raises(InputError, match="totals"):
        points.read(write("a.csv", rows))
    assert len(points.read(write("tetrahedron.xyz", "1 0 0\n0 1 0\n0 0 1\n1 1 1\n"))) == 4


def test_rows_without_three_coordinates_are_rejected(write):
    with pytest.raises(InputError, match="too few cells"):
        points.read(write("scan.txt", b"2\n1.5 5\n#-3 255\n# c\n4e1/nan 6 0\n"))
