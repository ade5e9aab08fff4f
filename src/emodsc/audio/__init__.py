"""Reading, checking, trimming and transforming one clip."""
