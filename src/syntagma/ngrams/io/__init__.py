"""Input and output for n-gram models: corpora and the ARPA format."""
