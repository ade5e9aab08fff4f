"""Workspaces, and the stages that tell DVC what has changed."""
