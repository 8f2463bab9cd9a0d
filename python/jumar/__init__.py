"""Write, check and run Ascend NPU kernels without a card."""
