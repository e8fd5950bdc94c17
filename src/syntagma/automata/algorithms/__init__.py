"""State merging, scoring, minimisation and equivalence checking for automata."""
