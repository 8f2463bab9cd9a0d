"""The part of `torch_npu.contrib` that scripts import."""
