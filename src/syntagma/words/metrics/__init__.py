"""Evaluation of word vectors and of ranked retrieval."""
