"""emodsc from Python, with no workspace."""
