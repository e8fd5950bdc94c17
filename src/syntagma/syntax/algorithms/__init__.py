"""Feature extraction, perceptrons, transition-based parsing and spectral clustering."""
