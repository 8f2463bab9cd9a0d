"""The vendor's operators, against their definitions written another way."""

import subprocess
import sys

import jumar
import pytest
import torch
import torch_npu
from torch.nn import functional
from torch.testing import assert_close


def gradient(function, x, grad):
    x = x.clone().requires_grad_()
    return torch.autograd.grad(function(x), x, grad)[0]


def test_swiglu_and_its_backward():
    x, grad = torch.randn(3, 8).npu(), torch.randn(3, 4).npu()
    assert_close(torch.ops.npu.npu_swiglu(x), x[:, :4] * x[:, :4].sigmoid() * x[:, 4:])
    assert_close(torch.ops.npu.npu_swiglu_backward(grad, x), gradient(torch_npu.npu_swiglu, x, grad))


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_backward(approximate):
    x, grad = torch.randn(2, 9).npu()
    expected = gradient(lambda x: torch_npu.npu_gelu(x, approximate), x, grad)
    assert_close(torch_npu.npu_gelu_backward(grad, x, approximate=approximate), expected)


def test_rms_norms():
    x, y, gamma = torch.randn(3, 8), torch.randn(3, 8), torch.randn(8)
    normed, rstd, total = torch_npu.npu_add_rms_norm(x, y, gamma)
    assert_close(normed, functional.rms_norm(x + y, (8,), gamma, 1e-6))
    assert_close(total * rstd * gamma, normed)


@pytest.mark.parametrize(("mode", "quarter_turn"), [("half", [-3, -4, 1, 2]), ("interleave", [-2, 1, -4, 3])])
def test_rotary_mul(mode, quarter_turn):
    x = torch.tensor([1.0, 2, 3, 4])
    assert torch_npu.npu_rotary_mul(x, torch.zeros(4), torch.ones(4), mode).tolist() == quarter_turn


def test_adam_is_pytorchs_with_epsilon_after_the_bias_correction():
    weights, gradients = torch.randn(8, requires_grad=True), torch.randn(3, 8)
    state = weights.detach().clone(), torch.zeros(8), torch.zeros(8)
    optimiser = torch.optim.Adam([weights], 0.1, (0.9, 0.99), foreach=False)
    for step, weights.grad in enumerate(gradients, 1):
        optimiser.param_groups[0]["eps"] = 0.01 / (1 - 0.99**step) ** 0.5
        optimiser.step()
        torch_npu.npu_apply_adam(0.9**step, 0.99**step, 0.1, 0.9, 0.99, 0.01, weights.grad, False, False, out=state)
    assert_close(state, (weights, optimiser.state[weights]["exp_avg"], optimiser.state[weights]["exp_avg_sq"]))


@pytest.mark.parametrize(
    ("power", "nesterov", "weight"), [(0.75, False, 8 - 3 / 4), (0.75, True, 8 - 3.5 / 4), (1, False, torch.nan)]
)
def test_one_step_of_adam(power, nesterov, weight):
    """The vendor's own test gives powers of 1, and looks only at the moments."""
    grad, *state = torch.tensor([[4.0], [8], [2], [2]], dtype=torch.float16).npu()
    results = torch_npu.npu_apply_adam(power, power, 0.5, 0.5, 0.5, 1, grad, False, nesterov, out=state)
    assert all(result is given for result, given in zip(results, state, strict=True))
    assert_close(torch.cat(state).cpu(), torch.tensor([weight, 3, 9], dtype=torch.float16), equal_nan=True)


@pytest.mark.parametrize("layout", ["BNSD", "BSND"])
def test_fusion_attention_hides_the_masked_keys(layout):
    q, (k, v), hidden = torch.randn(1, 4, 3, 8), torch.randn(2, 1, 1, 5, 8), torch.ones(3, 5).triu(1).bool()
    expected = (q @ k.mT * 0.5).masked_fill(hidden, -torch.inf).softmax(-1) @ v
    q, k, v, expected = (x.transpose(1, 2) if layout == "BSND" else x for x in (q, k, v, expected))
    assert_close(torch_npu.npu_fusion_attention(q, k, v, 4, layout, atten_mask=hidden, scale=0.5)[0], expected)


def test_dynamic_quant():
    quantised, scale = torch_npu.npu_dynamic_quant(torch.tensor([[254.0, -100], [0, 0]]))
    assert (quantised.tolist(), scale.tolist()) == ([[127, -50], [0, 0]], [2, 0])


def test_cross_entropy():
    x, target = torch.randn(3, 5), torch.tensor([4, 0, 2], dtype=torch.int32)
    loss, log_prob, _, _ = torch_npu.npu_cross_entropy_loss(x, target, reduction="none")
    assert_close(log_prob, x - x.exp().sum(1, keepdim=True).log())
    assert_close(loss, -log_prob[range(3), target])


def test_moe_permutation_and_its_inverse():
    tokens = torch.tensor([[1.0], [2], [3]], requires_grad=True)
    experts = torch.tensor([[2, 0], [1, 2], [0, 1]])
    permuted, rows = torch_npu.npu_moe_token_permute(tokens, experts)
    assert (permuted.flatten().tolist(), rows.tolist()) == ([1, 3, 2, 3, 1, 2], [4, 0, 2, 5, 1, 3])
    assert_close(torch_npu.npu_moe_token_unpermute(permuted, rows, torch.full((3, 2), 0.5)), tokens)
    clipped, _ = torch_npu.npu_moe_token_permute(tokens, experts, num_out_tokens=4)
    torch_npu.npu_moe_token_unpermute(clipped, rows).sum().backward()
    assert tokens.grad.flatten().tolist() == [1, 1, 2]


@pytest.mark.parametrize("mode", [0, 3])
def test_sparse_attention_over_pages_is_masked_attention(mode):
    q, k, v = torch.randn(3, 4, 8), torch.randn(8, 1, 8), torch.randn(8, 1, 8)
    picks = torch.tensor([[0, 6, 2], [1, 5, -1], [6, 3, 4]])
    allowed = (picks[:, :, None] == torch.arange(8)).any(1)
    mask = allowed.tril(7 - 3) if mode == 3 else allowed
    expected = functional.scaled_dot_product_attention(q.transpose(0, 1), k[:, 0], v[:, 0], mask, scale=0.5)
    out, _, _ = torch_npu.npu_sparse_flash_attention(
        q,
        *(x.view(2, 4, 1, 8).flip(0) for x in (k, v)),
        picks[:, None],
        0.5,
        block_table=torch.tensor([[1, 0]]),
        actual_seq_lengths_query=torch.tensor([3]),
        actual_seq_lengths_kv=torch.tensor([7]),
        layout_query="TND",
        layout_kv="PA_BSND",
        sparse_mode=mode,
    )
    assert_close(out, expected.transpose(0, 1))


def test_what_is_missing_says_so():
    with pytest.raises(AttributeError, match="does not implement `npu_nothing`"):
        torch_npu.npu_nothing()
    with pytest.raises(jumar.DiagnosticError, match="not-implemented") as caught:
        torch_npu.npu_moe_token_permute(torch.ones(1, 1), torch.zeros(1), padded_mode=True)
    assert caught.value.args[0].labels[0].loc.file == __file__


def test_an_oversized_gradient_is_an_error_that_a_run_can_go_on_from(new_session):
    x, grad = torch.randn(2, 4, 8)
    with pytest.raises(jumar.DiagnosticError, match=r"must have shape \[4, 4\]"):
        torch_npu.npu_swiglu_backward(grad, x)
    new_session(hazards="warn")
    assert_close(torch_npu.npu_swiglu_backward(grad, x), torch_npu.npu_swiglu_backward(grad[:2].view(4, 4), x))


FOR_A_GPU = """
import torch
assert not torch.cuda.is_available()
from torch_npu.contrib import transfer_to_npu

torch.manual_seed(0)
torch.cuda.set_device(0)
start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
start.record()
x = torch.randn(4, 8, device="cuda:0", generator=torch.Generator("cuda"))
layers = torch.nn.Sequential(torch.nn.Linear(8, 8).cuda(), torch.nn.Linear(8, 1).to(torch.device("cuda")))
layers(x).sum().backward()
torch.optim.Adam(layers.parameters()).step()
end.record()
torch.cuda.synchronize()
placed = [x, torch.ones(1).cuda(), torch.ones(1).to("cuda"), *layers.parameters()]
print({it.device.type for it in placed}, x.is_cuda, x.cpu().is_cuda, torch.cuda.is_available())
assert start.elapsed_time(end) > 0
"""


def test_transfer_to_npu_runs_a_script_for_a_gpu(tmp_path):
    (script := tmp_path / "script.py").write_text(FOR_A_GPU)
    ended = subprocess.run([sys.executable, "-m", "jumar", "run", script], capture_output=True, text=True)
    assert ended.stdout == "{'npu'} True False True\n", ended.stderr
