"""What ScaleAdd must compute. `jumar verify examples/scale_add --model examples/scale_add/model.py` checks it."""

import torch


class Model(torch.nn.Module):
    def forward(self, x, y=None, alpha=1.0):
        return alpha * x if y is None else alpha * x + y
