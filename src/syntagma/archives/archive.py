"""Inspection of an archive without decompressing it."""

import io
from collections import Counter
from dataclasses import replace

from syntagma.compression import streams
from syntagma.compression.streams import Buffer
from syntagma.core.errors import add_error_context, format_count
from syntagma.core.io import files
from syntagma.core.io.files import FilePath
from syntagma.report import Page, Showable, Table


class Archive(Showable):
    """An archive's sizes and codecs. Its checksums are verified, but its blocks are not decoded.

    Parameters
    ----------
    source : bytes-like, str or path-like
        The archive's contents or its path.
    """

    def __init__(self, source: Buffer | FilePath) -> None:
        if isinstance(source, Buffer):
            self._data, name = bytes(source), None
        else:
            self._data, name = files.read_bytes(source), files.get_source_name(source)
        self._original_bytes = 0
        self._block_counts = Counter[str]()
        self._payload_bytes = Counter[str]()
        with add_error_context(file=name):
            for block in streams.iter_verified_blocks(io.BytesIO(self._data)):
                codec_name = streams.get_codec_name(block)
                self._original_bytes += block.length
                self._block_counts[codec_name] += 1
                self._payload_bytes[codec_name] += len(block.payload)

    def describe(self) -> Page:
        """Return the report that `show` prints or writes."""
        rows = [
            (name, block_count, self._payload_bytes[name])
            for name, block_count in self._block_counts.items()
        ]
        table = Table("Blocks", ["codec", "blocks", "bytes"], rows)
        if streams.is_point_archive(io.BytesIO(self._data)):
            from syntagma.points.report import build_archive_page

            page = build_archive_page(self._data)
            return replace(page, blocks=[*page.blocks, table])
        summary = {
            "bytes": len(self._data),
            "original bytes": self._original_bytes,
            "ratio": self._original_bytes / len(self._data),
        }
        return Page("Lossless archive", summary, [table])

    def __repr__(self) -> str:
        return f"<an archive of {format_count(len(self._data), 'byte')}>"
