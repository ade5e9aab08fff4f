"""params.yaml as checked models, and the presets."""
