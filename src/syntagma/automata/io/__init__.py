"""Readers and writers for traces, event logs and automata."""
