"""Importing this makes `cuda` another name of the `npu` device, for code that was written for a GPU."""

import torch
import torch._dynamo  # optimisers import it, and it must find a function of its own behind each name of `torch.cuda`
from jumar._torch import npu, placement

placement.DEVICE_TYPES.add("cuda")
torch.Tensor.cuda = torch.Tensor.npu  # type: ignore[method-assign,attr-defined]
torch.Tensor.is_cuda = torch.Tensor.is_npu  # type: ignore[attr-defined]
vars(torch.cuda).update({name: value for name, value in vars(npu).items() if name in torch.cuda.__all__})
