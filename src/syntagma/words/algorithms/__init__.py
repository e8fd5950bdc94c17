"""Co-occurrence counting, word vectors, ranking and word alignment."""
