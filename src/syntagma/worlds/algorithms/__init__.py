"""Situation enumeration, situation spaces, semantic parsers and translation."""
