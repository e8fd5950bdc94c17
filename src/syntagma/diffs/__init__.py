"""Structural diffs of documents, source code and directories."""

from syntagma.diffs.changes import Change, Fragment
from syntagma.diffs.comparison import compare, compare_files
from syntagma.diffs.result import Diff

__all__ = ["Change", "Diff", "Fragment", "compare", "compare_files"]
