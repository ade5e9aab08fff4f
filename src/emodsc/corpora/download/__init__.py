"""Fetching corpora and other audio into the store. None of this code is in a cache key."""
