"""Readers of raw logs, as text or JSON Lines."""
