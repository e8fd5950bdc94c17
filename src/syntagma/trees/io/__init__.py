"""Readers and writers of tree formats."""
