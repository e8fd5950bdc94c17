"""Lossy and lossless compression of 3D point clouds and meshes."""

from syntagma.points.cloud import Cloud
from syntagma.points.compression import compress, decompress, read, write

__all__ = ["Cloud", "compress", "decompress", "read", "write"]
