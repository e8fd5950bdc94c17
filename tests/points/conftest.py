from pathlib import Path

import laspy
import numpy as np
import pytest
from laspy.vlrs.known import WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList

from tests.points import samples


@pytest.fixture
def round_trip(cli, write):
    """Compress a file at a step that changes nothing, and restore it under another name."""

    def run(name, contents, output=None, *flags):
        write(name, contents)
        cli("compress", name, "--precision", 0.25, "-o", "scan.synz")
        cli("decompress", "scan.synz", "-o", output or f"back-{name}", *flags)
        return Path(output or f"back-{name}").read_bytes()

    return run


@pytest.fixture
def las_data(tmp_path):
    header = laspy.LasHeader(version="1.4", point_format=7)
    header.scales, header.offsets = [0.01, 0.01, 0.001], [636000, 849000, 0]
    header.vlrs.append(WktCoordinateSystemVlr('PROJCS["made up"]'))
    header.add_extra_dim(laspy.ExtraBytesParams("normal", "3i2", scales=[0.1] * 3, offsets=[0] * 3))
    las_data, scan = laspy.LasData(header), samples.make_saddle(12) * 7 + [636000, 849000, 400]
    las_data.x, las_data.y, las_data.z = scan.T
    las_data.gps_time, las_data.return_number = np.arange(len(scan)) / 3, np.arange(len(scan)) % 5
    las_data.normal = scan % 9
    las_data.evlrs = VLRList([laspy.VLR("notes", 1, "", b"kept" * 9)])
    for name in ("survey.las", "survey.laz"):
        las_data.write(tmp_path / name)
    return las_data
