from jumar._runtime.dtypes import torch_dtype as map_torch_type
from jumar._runtime.profiler import TensorSupplyType, torch_assert_close

__all__ = ["TensorSupplyType", "map_torch_type", "torch_assert_close"]
