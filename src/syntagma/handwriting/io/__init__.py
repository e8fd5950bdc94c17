"""Decoding images, and finding them and their labels in directories and tables."""
