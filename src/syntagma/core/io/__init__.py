"""Readers and writers for files, tables, JSON values and model files."""
