"""The Triton front end. Python reads the source; `src/triton` gives it meaning."""
