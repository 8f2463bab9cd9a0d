"""Checking a kernel against a PyTorch model: case files, models, comparisons and verdicts."""
