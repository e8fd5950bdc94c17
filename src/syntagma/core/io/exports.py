"""Recognising an earlier export by its first bytes, so that `export` replaces no other file."""

import re
from contextlib import suppress

from syntagma.core.errors import InputError
from syntagma.core.io import files, model_file, output
from syntagma.core.io.files import FilePath

_HEADER_BYTES = 1 << 14
_HEADER_PATTERNS = {
    "arpa": rb"\\data\\\nngram 1=",
    "bin": rb"\d+ \d+\n\S+ (?s:.){0,256}[\x00-\x08]|\d+ \d+\n\S+ (?s:...)[\x3c-\x3f\xbc-\xbf]",
    "csv": rb"row,column,hits,u_matrix,|id,records,template\n|word,translation,score\n",
    **dict.fromkeys(("dot", "gv"), rb'digraph machine \{\nkind="'),
    "json": rb'\{\n "kind": "\w+",\n "symbols": \[|\[\n \{\n  "id": 1,\n  "records": ',
    **dict.fromkeys(("mmd", "mermaid"), rb"stateDiagram-v2\n    \[\*\] --> s0\n"),
    "pcfg": rb"\S+ -> .* \[[\d.]+\]\n",
    "svg": rb'<svg [^>]*>\n<g id="graph0" class="graph"',
    "tsv": rb"([^\t\n]+\t[^\t\n]+\t(1|0\.\d+|[\d.]+e-\d+)\n)+[^\n]*\Z",
    "vec": rb"\d+ \d+\n\S+ -?\d\.\d{6}\s",
}


def check_export_output(path: FilePath, format: str) -> None:
    """Reject a non-empty file at `path` unless it starts as an export in `format` does."""

    def is_export(header: bytes) -> bool:
        with suppress(InputError):  # A damaged compressed file is judged by its raw bytes.
            header = next(files.read_blocks(path, _HEADER_BYTES), b"")
        if format == "syn":
            return model_file.is_model_header(header)
        return bool(re.match(_HEADER_PATTERNS[format], header))

    output.check_replaceable(path, is_export, f"exists and is not an earlier .{format} export")
