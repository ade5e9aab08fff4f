"""Running networks on rows, and trained models on audio."""
