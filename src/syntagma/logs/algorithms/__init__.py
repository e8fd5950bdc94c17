"""Tokenisation, header detection, template mining and session key discovery."""
