"""The network models, one class for each kind of data."""
