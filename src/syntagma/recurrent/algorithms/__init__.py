"""Training kernels, automaton extraction and verification for recurrent networks."""
