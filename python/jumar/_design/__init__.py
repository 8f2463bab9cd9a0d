"""From a PyTorch model to a fused TileLang kernel. See docs/design.md."""
