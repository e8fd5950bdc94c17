"""Conversion of table files and Python objects to `Data`, and model file contents."""
