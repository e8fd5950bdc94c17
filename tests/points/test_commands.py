import gzip
import json
from pathlib import Path

import pytest

import syntagma
from syntagma import points
from tests.points import samples


def test_compress_keeps_mesh_order_and_prints_error_bound(cli, write):
    write("mesh.ply.gz", gzip.compress(samples.make_ply("ascii")))
    output = cli("compress", "mesh.ply.gz", "--bits", 1, "--method", "rico")
    assert output.endswith("5 points in the same order; each coordinate is within 4.25\n")
    cli("decompress", "mesh.ply.gz.synz", "--force")
    assert gzip.decompress(Path("mesh.ply.gz").read_bytes()).startswith(b"ply")
    assert points.read("mesh.ply.gz").attributes["red"].tolist() == [10, 20, 30, 40, 255]
    record = json.loads(cli("compress", "mesh.ply.gz", "--precision", 3, "-f", "--json"))
    assert (record["points"], record["largest_error"]) == (5, 1.5)


def test_lossless_archive_restores_or_converts(cli, write):
    mesh = write("mesh.ply", samples.make_ply("ascii", []) + b"\r\n").read_bytes()
    cli("compress", "mesh.ply", "--fast")
    assert "converted" not in cli("decompress", "mesh.ply.synz", "-o", "back.ply")
    assert "the comment" in cli.error("decompress", "mesh.ply.synz", "-o", "back.csv")
    assert "not the original bytes" in cli("decompress", "mesh.ply.synz", "-o", "back.csv", "-f")
    assert Path("back.ply").read_bytes() == mesh
    assert Path("back.csv").read_text().startswith("x,y,z,red\n0.5,1.25,-2.0,10\n")


def test_compress_reorders_only_on_request(cli):
    points.write(samples.make_saddle(), "scan.xyz")
    arguments = "compress", "scan.xyz", "--bits", 12, "--fast", "-o", "scan.synz"
    assert "in the same order" in cli(*arguments)
    assert "in a new order" in cli(*arguments, "--no-keep-order")


def test_commands_decode_text_with_given_encoding(cli, write):
    write("scan.csv", "x,y,z,name\n1,2,3,да\n".encode("koi8-r"))
    cli("compress", "scan.csv", "--precision", 1, "--encoding", "koi8-r", "-o", "scan.synz")
    cli("compress", "scan.csv", "--fast")
    cli("decompress", "scan.csv.synz", "--encoding", "koi8-r", "-o", "scan.xyz")
    for name in ("scan.synz", "scan.xyz"):
        assert points.read(name).attributes["name"].tolist() == ["да"]


def test_compress_pipes_archive_and_reports_bound_on_stderr(cli):
    result = cli.invoke("compress", "--precision", 1, stdin="1.2 2 3\n")
    assert "within 0.5" in result.stderr
    assert cli("decompress", stdin=result.stdout_bytes) == "1.0 2.0 3.0\n"


@pytest.mark.parametrize("method", ["walk", "rico"])
def test_show_summarises_any_archive_and_draws_points(cli, write, method):
    write("scan.synz", points.compress(samples.make_saddle(), bits=9, method=method))
    assert json.loads(cli("show", "scan.synz", "--json"))["points"] == 909
    cli("show", "scan.synz", "-o", "scan.html")
    assert Path("scan.html").read_text().count("<svg") == 2
    assert "original bytes  4" in cli("show", "-", stdin=syntagma.compress(b"text"))
    assert "; it has show" in cli.error("sample", "scan.synz")


def test_demo_writes_report(cli):
    assert "--method rico" in cli("demo", "points")
    assert "<svg" in Path("syntagma-demo-points.html").read_text()
