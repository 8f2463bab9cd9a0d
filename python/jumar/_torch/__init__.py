"""PyTorch's `npu` device: host tensors whose storage is marked as the card's."""

from jumar._torch.backend import install
from jumar._torch.placement import is_on_npu, place_on_npu

__all__ = ["install", "is_on_npu", "place_on_npu"]
