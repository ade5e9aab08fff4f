"""The Prefect flows. Orchestration only: the work itself is in `emodsc`."""
