"""Binarisation, skeletonisation, shape descriptors and shape matching."""
