"""Fetching corpora from their owners into the store."""
