"""The kernels of record compression, and the fitting of its tables."""
