"""Top-k selection and exact nearest-neighbour search."""
