"""Compiling and launching kernels, and keeping the record of a run. Importing this package does not import PyTorch."""
