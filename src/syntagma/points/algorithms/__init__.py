"""Quantisation of coordinates, and serialisation of attribute arrays."""
