"""Features of one clip."""
