"""Entropy coding, the codecs built on it, and the archive container."""
