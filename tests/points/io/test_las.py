import io
import struct
import sys

import laspy
import numpy as np
import pytest

import syntagma
from syntagma import points
from tests.points.samples import make_las


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_las_keeps_header_and_attributes(cli, las_data, suffix):
    cli("compress", "survey.laz", "--precision", 0.075, "-o", "survey.synz")
    cli("decompress", "survey.synz", "-o", f"back{suffix}")
    restored = laspy.read(f"back{suffix}")
    assert restored.header.are_points_compressed == (suffix == ".laz")
    assert restored.vlrs.get("WktCoordinateSystemVlr")[0].string == 'PROJCS["made up"]'
    assert restored.evlrs[0].record_data == b"kept" * 9
    rows = np.argsort(restored.gps_time)
    assert 0 < np.abs(restored.xyz[rows] - las_data.xyz).max() <= 0.0375
    others = list(las_data.points.array.dtype.names[3:])
    assert (restored.points.array[others][rows] == las_data.points.array[others]).all()


def test_las_coordinates_stay_in_range(las_data, tmp_path):
    las_data.X[:2] = [-(2**31), 2**31 - 1]
    las_data.write(path := tmp_path / "edge.las")
    restored = laspy.read(syntagma.decompress(syntagma.compress(path.read_bytes(), precision=0.5)))
    assert (restored.X.min(), restored.X.max()) == (-(2**31), 2**31 - 1)


def test_las_reports_missing_extra(cli, las_data, monkeypatch):
    monkeypatch.setitem(sys.modules, "laspy", None)
    assert "pip install '.[las]'" in cli.error("compress", "survey.laz", "--bits", 8)


def test_las_at_native_scale_is_lossless_and_smaller_than_laz(data):
    path = data / "points/autzen-airborne-lidar.laz"
    archive = syntagma.compress(path.read_bytes(), precision=0.01)
    assert len(archive) < 0.85 * path.stat().st_size
    assert (
        laspy.read(syntagma.decompress(archive)).points.array == laspy.read(path).points.array
    ).all()


def make_survey(point_format=3, version="1.2", point_count=200, compressed=False):
    return bytearray(make_las(point_format, compressed, version, point_count))


def restore_survey(data, **options):
    return syntagma.decompress(syntagma.compress(data, precision=0.01, fast=True, **options))


@pytest.mark.parametrize("minor_version", [0, 2, 4])
def test_las_round_trip_preserves_every_byte(minor_version, tmp_path):
    data = make_survey(1, f"1.{minor_version or 1}")
    header_size, point_offset = struct.unpack_from("<HI", data, 94)
    data[25] = minor_version
    data[90:94] = bytes(4)  # No creation date.
    struct.pack_into("<6I", data, 107, 200, 1, 2, 3, 4, 5)
    struct.pack_into("<d", data, 179, 1000)
    struct.pack_into("<Q", data, header_size + 54 + 88, 10_000)  # The declared maximum of "gain".
    struct.pack_into("<I", data, 96, point_offset + 2)
    data[point_offset:point_offset] = b"\xdd\xcc"
    assert restore_survey(data + b"end") == data + b"end"
    (tmp_path / "a.las").write_bytes(data)
    points.write(points.read(tmp_path / "a.las"), tmp_path / "b.laz")
    assert len(laspy.read(tmp_path / "b.laz").points) == 200
    points.write(points.read(tmp_path / "b.laz"), tmp_path / "c.las")
    assert (tmp_path / "c.las").read_bytes() == data


def test_las_header_follows_changed_points(las_data, tmp_path):
    cloud = points.read(tmp_path / "survey.las")
    cloud.positions = cloud.positions[:7] + 1
    cloud.attributes = {name: values[:7] for name, values in cloud.attributes.items()}
    points.write(cloud, tmp_path / "part.las")
    header = laspy.read(tmp_path / "part.las").header
    assert header.point_count == 7
    assert header.number_of_points_by_return[:5].tolist() == [2, 1, 1, 1, 0]
    np.testing.assert_allclose(header.maxs, cloud.positions.max(axis=0))


@pytest.mark.parametrize("declared_count", [0, 1, 150, 199, 201, 60_000])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(("point_format", "version"), [(3, "1.2"), (6, "1.4")])
def test_las_rejects_wrong_point_count(point_format, version, compressed, declared_count):
    data = make_survey(point_format, version, compressed=compressed)
    struct.pack_into("<I", data, 247 if version == "1.4" else 107, declared_count)
    with pytest.raises(syntagma.InputError, match="damaged"):
        restore_survey(data)


@pytest.mark.parametrize("point_count", [0, 1, 2, 50_000, 50_001])
@pytest.mark.parametrize(("point_format", "version"), [(3, "1.2"), (6, "1.4")])
def test_laz_accepts_any_last_chunk(point_format, version, point_count, write):
    path = write("a.laz", bytes(make_survey(point_format, version, point_count, compressed=True)))
    points.write(points.read(path), path)
    assert len(points.read(path)) == len(laspy.read(path).points) == point_count


def test_laz_reads_unchunked_compressor(write):
    data = make_survey(compressed=True)
    expected = laspy.read(io.BytesIO(data)).xyz
    (start,) = struct.unpack_from("<I", data, 96)
    (table_offset,) = struct.unpack_from("<q", data, start)
    data[data.index(b"laszip encoded") + 52] = 1
    path = write("a.laz", bytes(data[:start] + data[start + 8 : table_offset]))
    assert (points.read(path).positions == expected).all()


def test_las_created_from_text_is_valid(tmp_path):
    points.write(points.Cloud(np.eye(3), {"gain": [5, 1, 9]}), tmp_path / "a.las")
    survey = laspy.read(tmp_path / "a.las")
    assert survey.header.global_encoding.wkt
    assert list(survey.return_number) == list(survey.number_of_returns) == [1, 1, 1]
    assert survey.header.number_of_points_by_return[0] == 3
    assert survey.vlrs[0].extra_bytes_structs[0].max is None


def test_unnamed_extra_dimension_is_rejected(write):
    with pytest.raises(syntagma.InputError, match="has no name"):
        points.read(write("survey.las", make_las(3).replace(b"gain", bytes(4))))
