"""Using a trained model outside the pipeline."""
