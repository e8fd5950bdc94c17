"""Code that all areas use: errors, symbols, I/O, compiled kernels, search and parallelism."""
