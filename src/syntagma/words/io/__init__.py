"""Readers of corpora, documents, sentence pairs and test sets, and the word2vec writer."""
