"""One lexer per text format. Each tracks structure and computes contexts, and accepts any byte.

All contexts share one hash table, so each hash starts with a distinct constant. Any change to a
context changes the archive format: see "Changing a codec" in docs/contributing.md.
"""
