"""The three model kinds: word space, search index and bilingual dictionary."""
