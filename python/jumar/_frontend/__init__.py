"""What the TileLang and Triton front ends share: Python source, its expressions, and errors that point into it."""
