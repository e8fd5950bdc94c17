"""Compression and decompression of bytes and files, and inspection of archives."""

from syntagma.archives.archive import Archive
from syntagma.archives.operations import (
    check_archive,
    compress,
    compress_file,
    decompress,
    decompress_file,
)

__all__ = ["Archive", "check_archive", "compress", "compress_file", "decompress", "decompress_file"]
