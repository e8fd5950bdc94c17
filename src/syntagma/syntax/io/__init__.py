"""Readers for CoNLL-U, CoNLL-2000 columns and plain text."""
