"""Models with nothing pretrained."""
