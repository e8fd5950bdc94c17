"""The three tree compressors of Rico's thesis. They store trees, not the layout of a file."""
