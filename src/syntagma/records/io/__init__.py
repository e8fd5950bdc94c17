"""Reading records, and validating stored compressors."""
