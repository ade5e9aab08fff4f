"""The feature cache: keys, shards and their readers."""
