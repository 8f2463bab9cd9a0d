from . import target, tensor
from .npu_utils import NPUUtils
from .tensor import map_torch_type

__all__ = ["NPUUtils", "map_torch_type", "target", "tensor"]
