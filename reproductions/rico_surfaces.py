"""The chapter of Rico's thesis on compressing point surfaces.

His scans are not free. As in his plot, the files are text of 100 to 550 kB, and here they hold
parts of public scans, found through SYNTAGMA_DATA.
"""

import bz2
import gzip
import os
from functools import partial
from pathlib import Path

import numpy as np

from syntagma import compress, points
from syntagma.compression.codecs.points import mst_codec

# The y offsets in the worked example's tree, with the root's zero.
OFFSETS = [0, 0.1, 0.1, 0.1, 0, 0.1]
# The file's own precision, so that the spanning tree loses nothing but the order.
STEP = 1e-4
COMPRESSORS = {
    "gzip": gzip.compress,
    "3-grams": partial(compress, method="kgram", k=3),
    "bzip2": bz2.compress,
    "spanning tree": partial(compress, precision=STEP, keep_order=False, method="rico"),
    "our default": partial(compress, precision=STEP, keep_order=False),
}
SCANS = {"bunny": "stanford-bunny-ascii-mesh.ply.xz", "horse": "horse.ply", "Igea": "igea.ply.xz"}


def print_logistic_example() -> None:
    mean, scale = mst_codec.fit_logistic(np.array(OFFSETS))
    print("\nThe logistic model of y in the example of a spanning tree")
    print(f"  lambda      paper 38.4765, ours {1 / scale:.4f}")
    print(f"  mean        paper 0.6666, though no offset is over 0.1; ours {mean:.4f}")


def format_points(positions: np.ndarray, count: int) -> bytes:
    """Format the `count` lowest points as XYZ text, in the scan's own order."""
    rows = np.sort(np.argsort(positions[:, 1], kind="stable")[:count])
    return "".join(f"{x:.4f} {y:.4f} {z:.4f}\n" for x, y, z in positions[rows]).encode()


def print_compression_ratios(data_directory: Path) -> None:
    for scan, file in SCANS.items():
        positions = points.read(data_directory / "points" / file).positions
        texts = [format_points(positions, count) for count in (5_000, 12_000, 18_000, 24_000)]
        print(f"\nCompression ratio against file size: the surface of {scan}")
        print(f"  {'':<18}", *(f"{len(text) / 1000:5.0f} kB" for text in texts))
        for name, compressor in COMPRESSORS.items():
            print(f"  {name:<18}", *(f"{len(text) / len(compressor(text)):8.2f}" for text in texts))
    print("  In the paper too, the spanning tree beats the other three, on a plot from 2 to 9.")


def main() -> None:
    print_logistic_example()
    if "SYNTAGMA_DATA" in os.environ:
        print_compression_ratios(Path(os.environ["SYNTAGMA_DATA"]))


if __name__ == "__main__":
    main()
