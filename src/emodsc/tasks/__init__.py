"""What a model is asked for. A task owns its targets, from their encoding to their scores."""
