"""An invertible map from the integer lattice to coordinates that are aligned with a frame.

It is two rounded shears, as in the lifting scheme (Sweldens, 1996). A point becomes its distance
across the frame, its distance along it, and then one world coordinate, which gives its height.
"""

import math
from typing import NamedTuple

from syntagma.compression.codecs.points.vectors import Frame, Vector
from syntagma.core.jit.kernels import tight_kernel


class Lifting(NamedTuple):
    # The world axes that become the three coordinates, selected so that all shears are small.
    axes: tuple[int, int, int]
    shears: tuple[float, float, float, float]
    # The lengths in the frame of a unit of the first and of the second coordinate.
    units: tuple[float, float]


@tight_kernel
def build_lifting(frame: Frame) -> Lifting:
    along, across, normal = frame
    first = 0
    for axis in range(1, 3):
        first = axis if abs(across[axis]) > abs(across[first]) else first
    second, third = (first + 1) % 3, (first + 2) % 3
    if abs(normal[second]) > abs(normal[third]):
        second, third = third, second
    second_shear, third_shear = across[second] / across[first], across[third] / across[first]
    unit = along[second] - along[first] * second_shear
    shears = (
        second_shear,
        third_shear,
        along[first] / unit,
        (along[third] - along[first] * third_shear) / unit,
    )
    return Lifting((first, second, third), shears, (across[first], unit))


@tight_kernel
def lift_point(lifting: Lifting, point: Vector) -> Vector:
    axes, shears, _ = lifting
    second, third = point[axes[1]], point[axes[2]]
    first = point[axes[0]] + math.floor(shears[0] * second + shears[1] * third + 0.5)
    return first, second + math.floor(shears[2] * first + shears[3] * third + 0.5), third


@tight_kernel
def restore_point(lifting: Lifting, first: int, second: int, third: int) -> tuple[int, int, int]:
    """Invert `lift_point`. The world coordinates are in the order of `lifting.axes`."""
    shears = lifting.shears
    second -= math.floor(shears[2] * first + shears[3] * third + 0.5)
    return first - math.floor(shears[0] * second + shears[1] * third + 0.5), second, third
