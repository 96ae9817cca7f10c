"""Predict outcomes from a cube: classifiers at any time, and the ceiling on their accuracy."""
