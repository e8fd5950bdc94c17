"""Building blocks for model reports, in the terminal and as an HTML page."""

from syntagma.report.page import Block, Figure, HighlightedText, Page, Showable, Table

__all__ = ["Block", "Figure", "HighlightedText", "Page", "Showable", "Table"]
