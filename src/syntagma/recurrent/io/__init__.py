"""Readers of the data that networks learn from."""
