"""A residual addition and an RMS norm, for `jumar design` to fuse."""

import torch


class Model(torch.nn.Module):
    def forward(self, x, residual, weight, eps=1e-6):
        total = x + residual
        wide = total.float()
        normal = wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + eps)
        return normal.to(x.dtype) * weight, total
