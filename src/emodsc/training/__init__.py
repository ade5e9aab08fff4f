"""Fitting a model to rows, and searching its settings."""
