"""N-gram counting, smoothing, back-off scoring and class-conditional classification."""
