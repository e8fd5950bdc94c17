"""A parser for each format, and reading files and directories."""
