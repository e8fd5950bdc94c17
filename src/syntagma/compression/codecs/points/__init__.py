"""Codecs for the quantised positions and the attributes of point clouds."""
