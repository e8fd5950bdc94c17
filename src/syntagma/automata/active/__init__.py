"""Active learning and conformance testing: queries to a live system or a classifier."""
