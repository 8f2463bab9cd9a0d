"""Holds the timing model against published measurements, and fits its constants. See docs/timing.md."""
