"""The `emodsc` command."""
