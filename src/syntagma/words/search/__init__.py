"""The data structures and rankers of the search index."""
