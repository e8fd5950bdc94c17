"""Matching the nodes of two documents, in plain Python so that nothing is compiled."""
