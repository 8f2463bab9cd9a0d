"""The vendor operators that scripts compare their kernels with, in plain PyTorch.

They compute in float32 and round once. Being compositions of differentiable operations, they have gradients.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from jumar._runtime.diagnostics import error_at_caller
from jumar._runtime.session import current_session
from jumar._torch.charges import call_as_one

OPERATORS: dict[str, Callable[..., Any]] = {}
_Operator = TypeVar("_Operator", bound=Callable[..., Any])


def _operator(function: _Operator) -> _Operator:
    OPERATORS[function.__name__] = functools.wraps(function)(functools.partial(call_as_one, function))
    return function


def _unsupported(what: str) -> NoReturn:
    raise error_at_caller(
        "not-implemented", f"Jumar's `torch_npu` does not implement {what}", "write this reference in plain PyTorch"
    )


def _wide(x: Tensor) -> Tensor:
    return x if x.dtype == torch.float64 else x.float()


def _read_as(x: Tensor, shape: torch.Size, name: str) -> Tensor:
    """The vendor's operator does not check this shape: it reads the first elements. So can a run that goes on."""
    if x.shape != shape:
        error = error_at_caller("bad-argument", f"`{name}` must have shape {list(shape)}, but has {list(x.shape)}")
        if x.numel() < shape.numel():
            raise error
        current_session().judge(error.args)
    return x.flatten()[: shape.numel()].view(shape)


@_operator
def npu_swiglu(input: Tensor, dim: int = -1) -> Tensor:
    gate, value = _wide(input).chunk(2, dim)
    return (functional.silu(gate) * value).to(input.dtype)


@_operator
def npu_swiglu_backward(grad_output: Tensor, input: Tensor, dim: int = -1) -> Tensor:
    gate, value = _wide(input).chunk(2, dim)
    grad, sigmoid = _wide(_read_as(grad_output, gate.shape, "grad_output")), gate.sigmoid()
    grad_gate = grad * value * sigmoid * (1 + gate * (1 - sigmoid))
    return torch.cat([grad_gate, grad * gate * sigmoid], dim).to(input.dtype)


@_operator
def npu_gelu(input: Tensor, approximate: str = "none") -> Tensor:
    return functional.gelu(_wide(input), approximate=approximate).to(input.dtype)


@_operator
def npu_gelu_backward(grad: Tensor, input: Tensor, approximate: str = "none") -> Tensor:
    result: Tensor = torch.ops.aten.gelu_backward(_wide(grad), _wide(input), approximate=approximate)
    return result.to(input.dtype)


@_operator
def npu_rms_norm(input: Tensor, gamma: Tensor, epsilon: float = 1e-6) -> tuple[Tensor, Tensor]:
    x = _wide(input)
    rstd = torch.rsqrt(x.square().mean(tuple(range(-gamma.dim(), 0)), keepdim=True) + epsilon)
    return (x * rstd * _wide(gamma)).to(input.dtype), rstd


@_operator
def npu_add_rms_norm(x1: Tensor, x2: Tensor, gamma: Tensor, epsilon: float = 1e-6) -> tuple[Tensor, Tensor, Tensor]:
    total = _wide(x1) + _wide(x2)
    normed, rstd = npu_rms_norm(total, gamma, epsilon)
    return normed.to(x1.dtype), rstd, total.to(x1.dtype)


@_operator
def npu_rotary_mul(input: Tensor, r1: Tensor, r2: Tensor, rotary_mode: str = "half") -> Tensor:
    x = _wide(input)
    if rotary_mode == "half":
        first, second = x.chunk(2, -1)
        rotated = torch.cat([-second, first], -1)
    elif rotary_mode == "interleave":
        rotated = torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)
    else:
        _unsupported(f"`npu_rotary_mul` with rotary_mode={rotary_mode!r}")
    return (x * _wide(r1) + rotated * _wide(r2)).to(input.dtype)


@_operator
def npu_apply_adam(
    beta1_power: float,
    beta2_power: float,
    lr: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    grad: Tensor,
    use_locking: bool | None,
    use_nesterov: bool | None,
    *,
    out: tuple[Tensor, Tensor, Tensor],
) -> tuple[Tensor, Tensor, Tensor]:
    """One step of the vendor's `ApplyAdam`, on the weights and the two moments in `out`."""
    weights, m, v = map(_wide, out)
    gradient = _wide(grad)
    m, v = m + (gradient - m) * (1 - beta1), v + (gradient * gradient - v) * (1 - beta2)
    direction = m * beta1 + gradient * (1 - beta1) if use_nesterov else m
    # As a tensor, since a power of 1 or more gives the card an infinity or a NaN, and Python an error.
    rate = lr * torch.as_tensor(1 - beta2_power, dtype=weights.dtype).sqrt() / (1 - beta1_power)
    weights = weights - direction * rate / (v.sqrt() + epsilon)
    return out[0].copy_(weights), out[1].copy_(m), out[2].copy_(v)


@_operator
def npu_dynamic_quant(
    input: Tensor,
    *,
    smooth_scales: Tensor | None = None,
    group_index: Tensor | None = None,
    dst_type: torch.dtype | None = None,
) -> tuple[Tensor, Tensor]:
    """Symmetric int8 quantisation with one scale for each row."""
    if group_index is not None or dst_type not in (None, torch.int8):
        _unsupported("`npu_dynamic_quant` with `group_index`, or to another type than int8")
    x = _wide(input) if smooth_scales is None else _wide(input) * _wide(smooth_scales)
    scale = x.abs().amax(-1, keepdim=True) / 127
    return (x / scale).nan_to_num(0).round().to(torch.int8), scale.squeeze(-1)


@_operator
def npu_cross_entropy_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
    lse_square_scale_for_zloss: float = 0.0,
    return_zloss: bool = False,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The loss, the log-probabilities, and two empty tensors in the place of the z-loss."""
    if lse_square_scale_for_zloss or return_zloss:
        _unsupported("the z-loss of `npu_cross_entropy_loss`")
    x = _wide(input)
    loss = functional.cross_entropy(
        x, target.long(), weight, ignore_index=ignore_index, reduction=reduction, label_smoothing=label_smoothing
    )
    return loss.reshape(-1).to(input.dtype), x.log_softmax(-1).to(input.dtype), input.new_empty(0), input.new_empty(0)


@_operator
def npu_moe_token_permute(
    tokens: Tensor, indices: Tensor, num_out_tokens: int | None = None, padded_mode: bool = False
) -> tuple[Tensor, Tensor]:
    """The tokens grouped by expert, and the row to which each (token, choice) went."""
    if padded_mode:
        _unsupported("`npu_moe_token_permute` with padded_mode")
    choices = indices.shape[1] if indices.dim() == 2 else 1
    order = indices.flatten().argsort(stable=True)
    permuted = _wide(tokens)[order[: num_out_tokens or None] // choices]
    return permuted.to(tokens.dtype), order.argsort().int()


@_operator
def npu_moe_token_unpermute(
    permuted_tokens: Tensor,
    sorted_indices: Tensor,
    probs: Tensor | None = None,
    padded_mode: bool = False,
    restore_shape: Sequence[int] | None = None,
) -> Tensor:
    """Each token's rows, weighted by `probs` and summed. Rows that the permutation dropped count as zero."""
    if padded_mode:
        _unsupported("`npu_moe_token_unpermute` with padded_mode")
    with_zero_row = functional.pad(_wide(permuted_tokens), (0, 0, 0, 1))
    rows = with_zero_row[sorted_indices.flatten().long().clamp(max=len(permuted_tokens))]
    if probs is not None:
        rows = (torch.unflatten(rows, 0, probs.shape) * _wide(probs).unsqueeze(-1)).sum(1)
    return rows.to(permuted_tokens.dtype)


@_operator
def npu_fusion_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    head_num: int,
    input_layout: str,
    pse: Tensor | None = None,
    padding_mask: Tensor | None = None,
    atten_mask: Tensor | None = None,
    scale: float = 1.0,
    keep_prob: float = 1.0,
    pre_tockens: int = 2**31 - 1,
    next_tockens: int = 2**31 - 1,
    sparse_mode: int = 0,
) -> tuple[Tensor]:
    """Only the first of the vendor's results. `atten_mask` is true where a key is hidden."""
    is_banded = atten_mask is not None and min(pre_tockens, next_tockens or key.numel()) < max(query.shape[1:3])
    if input_layout not in ("BNSD", "BSND") or pse is not None or keep_prob != 1 or sparse_mode > 1 or is_banded:
        _unsupported("`npu_fusion_attention` beyond BNSD or BSND tensors with a whole mask and no dropout")
    q, k, v = (_wide(x).transpose(1, 2) if input_layout == "BSND" else _wide(x) for x in (query, key, value))
    seen = None if atten_mask is None else ~atten_mask.bool()
    out = functional.scaled_dot_product_attention(q, k, v, seen, scale=scale, enable_gqa=k.shape[1] != head_num)
    return ((out.transpose(1, 2) if input_layout == "BSND" else out).to(query.dtype),)


def _sequences(x: Tensor, layout: str, lengths: Tensor | None, block_table: Tensor | None = None) -> list[Tensor]:
    """One (tokens, heads, width) tensor for each sequence of the batch."""
    if layout == "TND" and lengths is not None:
        ends = lengths.tolist()  # cumulative in this layout
        return [x[begin:end] for begin, end in zip([0, *ends], ends, strict=False)]
    if layout == "PA_BSND" and block_table is not None:
        whole = [x[blocks.long().clamp(min=0)].flatten(0, 1) for blocks in block_table]
    elif layout == "BSND":
        whole = list(x)
    else:
        _unsupported(f"the attention layout {layout!r} with these arguments")
    return whole if lengths is None else [sequence[:n] for sequence, n in zip(whole, lengths.tolist(), strict=True)]


def _attend_sparsely(q: Tensor, k: Tensor, v: Tensor, picks: Tensor, scale: float, causal: bool) -> Tensor:
    """One sequence. `picks` is (queries, key heads, n): key positions, negative where there is none."""
    last = torch.arange(len(k) - len(q), len(k), device=q.device)[:, None, None] if causal else len(k) - 1
    hidden = (picks < 0) | (picks > last)
    picked = picks.clamp(0, len(k) - 1), torch.arange(k.shape[1], device=q.device)[:, None]
    scores = torch.unflatten(_wide(q), 1, (k.shape[1], -1)) @ _wide(k[picked]).mT * scale
    weights = scores.masked_fill(hidden[:, :, None], -math.inf).softmax(-1).nan_to_num(0)
    return (weights @ _wide(v[picked])).flatten(1, 2).to(q.dtype)


@_operator
def npu_sparse_flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sparse_indices: Tensor,
    scale_value: float,
    *,
    block_table: Tensor | None = None,
    actual_seq_lengths_query: Tensor | None = None,
    actual_seq_lengths_kv: Tensor | None = None,
    query_rope: Tensor | None = None,
    key_rope: Tensor | None = None,
    sparse_block_size: int = 1,
    layout_query: str = "BSND",
    layout_kv: str = "BSND",
    sparse_mode: int = 3,
    attention_mode: int = 0,
    return_softmax_lse: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    """Attention of each query to the key blocks that it names. Mode 0 has no mask; 3 is causal, aligned at the end."""
    if sparse_mode not in (0, 3) or return_softmax_lse:
        _unsupported("`npu_sparse_flash_attention` with return_softmax_lse or a sparse_mode other than 0 and 3")
    if query_rope is not None and key_rope is not None:
        query, key = torch.cat([query, query_rope], -1), torch.cat([key, key_rope], -1)
    within_block = torch.arange(sparse_block_size, device=query.device)
    picks = (sparse_indices.long()[..., None] * sparse_block_size + within_block).flatten(-2)
    out = query.new_zeros((*query.shape[:-1], value.shape[-1]))
    rows = torch.arange(math.prod(query.shape[:-2]), device=query.device).view(query.shape[:-2])
    per_query = [_sequences(x, layout_query, actual_seq_lengths_query) for x in (rows, query, picks)]
    per_key = [_sequences(x, layout_kv, actual_seq_lengths_kv, block_table) for x in (key, value)]
    for own_rows, q, chosen, k, v in zip(*per_query, *per_key, strict=True):
        if len(q) and len(k):
            out.flatten(0, -3)[own_rows] = _attend_sparsely(q, k, v, chosen, scale_value, causal=sparse_mode == 3)
    return out, query.new_empty(0), query.new_empty(0)
