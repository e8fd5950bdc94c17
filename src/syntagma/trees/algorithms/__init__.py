"""Counting, smoothing and sampling for stochastic k-testable tree grammars."""
