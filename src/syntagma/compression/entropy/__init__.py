"""The arithmetic coder, and the adaptive models that supply its probabilities."""
