"""The result of compressing, decompressing or checking one file."""

from typing import NamedTuple

from syntagma.compression.streams import QuantisationSummary
from syntagma.core.errors import escape_control_characters, format_count


class CompressionResult(NamedTuple):
    """The paths and sizes of one file operation.

    Attributes
    ----------
    input : str
        The name of the file that was read.
    output : str or None
        The path that was written, or `None` if an archive was only checked.
    original_bytes : int
        The size of the uncompressed data.
    archive_bytes : int
        The size of the archive.
    rounded : tuple or None
        After lossy compression, the named tuple ``(points, largest_error, keeps_order)``.
    converted : bool
        Whether points were written in another format than the archive's name indicates.
    """

    input: str
    output: str | None
    original_bytes: int
    archive_bytes: int
    rounded: QuantisationSummary | None = None
    converted: bool = False

    def format_lines(self) -> list[str]:
        """Return the summary that the command line prints."""
        paths = f"{self.input} -> {self.output}:" if self.output else f"{self.input}: intact,"
        sizes = f"{format_count(self.original_bytes, 'byte')} in {self.archive_bytes:,}"
        ratio = self.original_bytes / self.archive_bytes
        clauses = [f"{paths} {sizes} (ratio {ratio:.2f})"]
        if self.converted:
            clauses.append("converted to another format, so not the original bytes")
        if self.rounded:
            clauses.append(str(self.rounded))
        return [escape_control_characters("; ".join(clauses))]

    def to_records(self) -> list[dict[str, object]]:
        """Return the record that `--json` prints."""
        record: dict[str, object] = {
            "input": self.input,
            "output": self.output,
            "original_bytes": self.original_bytes,
            "archive_bytes": self.archive_bytes,
        }
        if self.rounded:
            record["points"] = self.rounded.points
            record["largest_error"] = self.rounded.largest_error
            record["keeps_order"] = self.rounded.keeps_order
        if self.converted:
            record["converted"] = True
        return [record]
