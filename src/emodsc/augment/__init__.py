"""Transforms that make an augmented view of a clip."""
