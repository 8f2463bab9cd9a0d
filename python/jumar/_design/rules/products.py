"""Work for the cube: matrix products and attention."""

import math
from typing import Any

import torch

from jumar._design.errors import UnsupportedError
from jumar._design.rules import layout
from jumar._design.rules.reductions import softmax
from jumar._design.rules.table import rule
from jumar._design.symbols import is_fixed_at
from jumar._design.values import (
    SYMBOLS,
    Value,
    apply,
    broadcast_shape,
    expand,
    operand,
    positions,
    product,
    reduce,
    require_equal,
    reshape,
    where,
    without,
)


@rule("matmul mm bmm mv dot")
def matmul(a: Value, b: Value) -> Value:
    require_equal(a.shape[-1], b.shape[max(b.rank - 2, 0)])
    if b.rank == 1:
        return reduce("add", a * b, [a.rank - 1], False)
    if a.rank == 1:
        return without(matmul(layout.unsqueeze(a, 0), b), [b.rank - 2])
    if not a.dtype.is_floating_point or a.is_empty:
        terms = layout.unsqueeze(a, -1) * layout.unsqueeze(b, -3)
        return reduce("add", terms, [terms.rank - 2], False)
    if b.rank == 2 < a.rank:
        return reshape(matmul(layout.flatten(a, 0, -2), b), [*a.shape[:-1], b.shape[1]])
    batch = broadcast_shape(a.shape[:-2], b.shape[:-2])
    left, right = (expand(operand(x), [*batch, *x.shape[-2:]]) for x in (a, b))
    return product(left, right, len(batch))


@rule("linear")
def linear(x: Value, weight: Value, bias: Value | None = None) -> Value:
    result = matmul(x, layout.transpose(weight, 0, -1))
    return result if bias is None else result + bias


@rule("addmm baddbmm addmv")
def addmm(bias: Value, a: Value, b: Value, *, beta: Any = 1, alpha: Any = 1) -> Value:
    result = matmul(a, b) if is_fixed_at(alpha, 1) else matmul(a, b) * alpha
    return result if is_fixed_at(beta, 0) else result + (bias if is_fixed_at(beta, 1) else bias * beta)


@rule("scaled_dot_product_attention")
def attention(
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Value | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: Any = None,
    enable_gqa: bool = False,
) -> Value:
    if dropout_p:
        raise UnsupportedError("scaled_dot_product_attention", "with dropout it is random")
    if enable_gqa:
        repeats = SYMBOLS.get().quotient(query.shape[-3], key.shape[-3])
        key, value = (layout.repeat_interleave(x, repeats, -3) for x in (key, value))
    scores = matmul(query, layout.transpose(key, -2, -1)) * (1 / query.shape[-1] ** 0.5 if scale is None else scale)
    if is_causal:
        scores = where(positions(scores, scores.rank - 1) <= positions(scores, scores.rank - 2), scores, -math.inf)
    if attn_mask is None:
        return matmul(softmax(scores, -1), value)
    scores = where(attn_mask, scores, -math.inf) if attn_mask.dtype is torch.bool else scores + attn_mask
    has_keys = apply("ne", reduce("max", scores, [scores.rank - 1]), -math.inf)
    return matmul(where(has_keys, softmax(scores, -1), 0).to(value.dtype), value)
