from pathlib import Path

import numpy as np
import pytest

import syntagma
from syntagma import points
from tests.points import samples

ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]


ROWS = [[1.5, 2.25, -3], [4, 5.5, 6], [7.75, 8, 9]]


@pytest.mark.parametrize("suffix", [".ply", ".xyz", ".csv", ".las", ".laz"])
def test_every_format_holds_coloured_points(round_trip, suffix):
    round_trip("scan.csv", "x,y,z,red,heat\n1.5,2.25,-3,7,0.1\n4,5.5,6,8,2.5\n", f"back{suffix}")
    cloud = points.read(f"back{suffix}")
    assert cloud.positions.tolist() == ROWS[:2]
    assert [cloud.attributes[name].tolist() for name in ("red", "heat")] == [[7, 8], [0.1, 2.5]]


@pytest.mark.parametrize(
    ("name", "contents", "output", "loss"),
    [
        ("mesh.ply", samples.make_ply("ascii"), "out.xyz", "the faces"),
        ("mesh.ply", samples.make_ply("ascii"), "out.las", "the faces"),
        ("map.xyz", "# EPSG:2992\n1 2 3\n", "out.csv", "the comment 'EPSG:2992'"),
        ("map.xyz", "# feet\n# NAD83\n1 2 3\n", "out.las", "the comments 'feet', 'NAD83'"),
        ("gaps.xyz", "1 2 3\nnan nan nan\n", "out.laz", "not finite"),
        ("codes.csv", "x,y,z,id\n1,2,3,007\n", "out.ply", "in 'id'"),
        ("notes.csv", "x,y,z,note\n1,2,3,a b\n", "out.xyz", "in 'note'"),
        ("shades.csv", "x,y,z,intensity\n1,2,3,0.5\n", "out.las", "the attribute 'intensity'"),
        ("odd.csv", "x,y,z,a:b\n1,2,3,4\n", "out.las", "the attribute 'a:b'"),
        ("survey.laz", None, "out.ply", "the coordinate system"),
    ],
    ids=range(10),
)
def test_lossy_conversion_requires_force(cli, write, las_data, name, contents, output, loss):
    if contents:
        write(name, contents)
    cli("compress", name, "--bits", 8, "-o", "scan.synz")
    assert loss in cli.error("decompress", "scan.synz", "-o", output)
    assert not Path(output).exists()
    cli("decompress", "scan.synz", "-o", output, "--force")
    assert len(points.read(output)) == np.isfinite(points.read(name).positions[:, 0]).sum()


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.xyz", "", "has no points"),
        ("a.xyz", "1 2 3\n4 5 6\n7 8", "line 3: has 2 cells"),
        ("a.csv", "1,2,oops\n4,5,6\n", "line 1: 'oops' is not a number"),
        ("a.csv", "1,0.5,2.5,3.5\n2,1.5,2.5,3.5\n", "may be an id"),
        ("a.csv", '"x","y","z"\n"1",0.5,2,3\n"2",1.5,3,3\n', "may be an id"),
        ("a.csv", "0,1,2\n0.5,1.5,2.5\n", "line 1: this may be a point or a header"),
        ("a.xyz", "1.5 2\n0.5 1 2\n3.5 1 1\n", "line 1: has 2 cells"),
        ("a.csv", "a,b,c,d\n1,2,3,4\n", "has no columns x, y and z"),
        ("a.xyz", "id E N H\n7 1.5 2 3\n7 4 5 6\n", "has no columns x, y and z"),
        ("a.csv", "lon,lat,h\n1,2,3\n", "degrees"),
        ("a.csv", 'x,y,z,n\n1,2,3,a\n1,2,3,"b\n4,5,6,c\n', "a quote is not closed"),
        ("a.xyz", "1 " * 1004, "1,000 attributes"),
        (
            "a.ply",
            samples.make_ply("ascii").replace(b"vertex 5", b"vertex " + b"9" * 5000),
            "line 4",
        ),
        ("a.off", "v 1 2 3\n", "is not a PLY"),
        (
            "a.ply",
            samples.make_ply("ascii").replace(b"7.75", b"7,75"),
            "line 16: '7,75' is not a number",
        ),
        ("a.ply", samples.make_ply("ascii") + b"1 2 3\n", "holds more than its header declares"),
        ("a.ply", samples.make_ply("ascii").replace(b"float z", b"real z"), "line 7"),
        (
            "a.ply",
            samples.make_ply("ascii").replace(b"vertex 5", b"vertex 9999999999999"),
            "cut short",
        ),
    ],
    ids=range(18),
)
def test_compress_rejects_bad_file_without_writing(cli, write, name, contents, message):
    write(name, contents)
    error = cli.error("compress", name, "--bits", 8)
    assert error.startswith(f"Error: {name}")
    assert message in error
    assert not Path(f"{name}.synz").exists()


def test_compress_rejects_truncated_files(las_data, tmp_path):
    complete_files = [samples.make_ply(encoding, samples.POLYGONS) for encoding in ENCODINGS]
    for contents in complete_files + [
        (tmp_path / f"survey.{s}").read_bytes() for s in ("las", "laz")
    ]:
        for length in range(len(contents) - 4, 3, -(len(contents) // 60)):
            with pytest.raises(syntagma.InputError):
                syntagma.compress(contents[:length], bits=8)
