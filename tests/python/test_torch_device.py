"""The `npu` device behaves as scripts written for a card expect."""

import copy
import io
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import torch
from torch import nn
from torch.nn import functional

CARD = torch.device("npu:0")


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(3).npu(),
        lambda: torch.ones(3).npu(0),
        lambda: torch.ones(3, device="npu"),
        lambda: torch.ones(3, device=torch.device("npu", 0)),
        lambda: torch.ones(3).to("npu:0", torch.half),
        lambda: torch.ones(3).to(device="npu", non_blocking=True),
        lambda: torch.ones(3).to(torch.zeros(1).npu()),
        lambda: torch.ones(3).type_as(torch.zeros(1).npu()),
        lambda: torch.ones(3).npu().to(torch.half),
        lambda: torch.ones_like(torch.zeros(3), device="npu"),
        lambda: torch.ones_like(torch.zeros(3).npu()),
        lambda: torch.zeros(1).npu().new_ones(3),
        lambda: torch.as_tensor(torch.ones(3).npu(), dtype=torch.half),
        lambda: torch.cat([torch.ones(1).npu(), torch.ones(2).npu()]),
        lambda: torch.tensor(1.0) * torch.ones(3).npu(),
        lambda: torch.ones(2, 3).npu().max(dim=0).values,
        lambda: next(iter(torch.ones(2, 3).npu())),
        lambda: nn.Parameter(torch.ones(3).npu()),
        lambda: copy.deepcopy(torch.ones(3).npu()),
        lambda: torch.ones(3).pin_memory().npu(),
    ],
)
def test_ways_onto_the_card(make):
    x = make()
    assert (x.device, x.is_npu, x.is_cpu, x.get_device()) == (CARD, True, False, 0)
    assert x.tolist() == [1, 1, 1]


def test_crossing_copies_and_staying_does_not():
    host = torch.zeros(3)
    card = host.npu()
    back = card.cpu()
    card += 1
    assert host.tolist() == back.tolist() == [0, 0, 0]
    assert (host.device.type, back.device.type, card.to("cpu").device.type) == ("cpu", "cpu", "cpu")
    assert card.npu() is card
    assert host.cpu() is host
    array = numpy.zeros(3)
    torch.as_tensor(array, device="npu").add_(1)
    assert not array.any()


def test_writing_to_a_host_tensor_leaves_it_there():
    host = torch.zeros(3)
    assert not host.copy_(torch.ones(3).npu()).is_npu
    assert not host.view_as(torch.ones(3).npu()).is_npu


def test_default_device():
    torch.set_default_device("npu")
    assert torch.get_default_device().type == "npu"
    assert torch.randn(2).is_npu
    assert nn.Linear(2, 2).weight.is_npu
    assert not torch.ones(2, device="cpu").is_npu
    assert not torch.ones(2).cpu().is_npu
    torch.set_default_device(None)
    with torch.device("npu"):
        assert torch.arange(2).is_npu
    assert not torch.arange(2).is_npu


def test_assert_close_tells_the_devices_apart():
    x = torch.ones(3)
    torch.testing.assert_close(x.npu(), x.npu())
    with pytest.raises(AssertionError, match="device"):
        torch.testing.assert_close(x.npu(), x)
    with pytest.raises(AssertionError, match="Mismatched elements: 3 / 3"):
        torch.testing.assert_close(x.npu(), x.npu() + 1)


@pytest.mark.parametrize("move", [lambda m: m.npu(), lambda m: m.to("npu"), lambda m: m.to(device=CARD)])
def test_a_module_trains_as_on_the_host(move):
    host = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
    card = move(copy.deepcopy(host))
    x = torch.randn(8, 4)
    host(x).pow(3).sum().backward()
    card(x.npu()).pow(3).sum().backward()
    assert all(tensor.is_npu for tensor in card.state_dict().values())
    torch.testing.assert_close(card[0].weight.grad, host[0].weight.grad.npu())
    assert not card.cpu()[0].weight.is_npu


def test_a_custom_backward_runs_on_the_card():
    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return 3 * x

        @staticmethod
        def backward(ctx, grad):
            assert grad.is_npu
            assert ctx.saved_tensors[0].is_npu
            return grad * torch.full((2,), 3.0, device="npu")

    x = torch.ones(2, device="npu", requires_grad=True)
    Triple.apply(x).sum().backward()
    assert x.grad.is_npu
    assert x.grad.tolist() == torch.autograd.grad(Triple.apply(x).sum(), x)[0].tolist() == [3, 3]


def test_saved_tensors_remember_their_device():
    file = io.BytesIO()
    torch.save([torch.ones(2).npu(), torch.ones(2)], file)

    def places(map_location):
        file.seek(0)
        return [x.device.type for x in torch.load(file, map_location=map_location)]

    assert places(None) == ["npu", "cpu"]
    assert places("cpu") == ["cpu", "cpu"]
    assert places(torch.device("npu")) == ["npu", "npu"]


def test_other_threads_have_the_device():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: torch.ones(1, device="npu") + 1).result().is_npu


def test_generators_and_seeds():
    generator = torch.Generator(device="npu").manual_seed(1)
    assert isinstance(generator, torch.Generator)
    drawn = torch.rand(4, generator=generator, device="npu")
    torch.npu.manual_seed_all(1)
    assert torch.equal(drawn, torch.rand(4, device="npu"))


@pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16])
@pytest.mark.parametrize(
    "product",
    [
        lambda a, b: a @ b,
        torch.bmm,
        lambda a, b: torch.einsum("bij,bjk->bik", [a, b]),
        lambda a, b: functional.linear(a, b[0], bias=b[1, 0]),
        lambda a, b: a.clone().baddbmm_(a, b, alpha=2),
        lambda a, b: torch.matmul(a, b, out=a.new_empty(0)),
        lambda a, b: functional.conv2d(a[None], b[None, :, :9, :9]),
        lambda a, b: functional.scaled_dot_product_attention(a, b, b, is_causal=True),
    ],
)
def test_16_bit_products_round_once(product, dtype):
    a, b = torch.randn(2, 2, 48, 48, device="npu").to(dtype)
    result = product(a, b)
    torch.testing.assert_close(result, product(a.float(), b.float()).to(dtype), rtol=0, atol=0)
    assert result.is_npu


def test_only_the_card_multiplies_mixed_float_types():
    a, b = torch.randn(2, 3, 3)
    with pytest.raises(RuntimeError):
        a.half() @ b
    result = a.half().npu() @ b.npu()
    assert (result.dtype, result.is_npu) == (torch.float16, True)
    assert torch.equal(result.cpu(), (a.half().float() @ b).half())


def test_only_the_card_wraps_an_assigned_integer():
    x = torch.zeros(3, dtype=torch.int8)
    with pytest.raises(RuntimeError):
        x[0] = 255
    x = x.npu()
    x[0], x[1], x[2] = 255, -129, -128
    assert x.tolist() == [-1, 127, -128]


@pytest.mark.parametrize(
    ("dtype", "bound"), [(torch.int8, 127), (torch.int32, 127), (torch.int32, 2**20), (torch.int64, 2**40)]
)
def test_integer_products_are_exact_and_wrap(dtype, bound):
    a, b = torch.randint(-bound, bound, (2, 80, 80), dtype=dtype)
    assert numpy.array_equal((a @ b).numpy(), a.numpy() @ b.numpy())


def test_the_card_is_the_sessions_chip(new_session):
    new_session(soc="910B4")
    properties = torch.npu.get_device_properties("npu")
    assert (properties.name, properties.cube_core_num, properties.vector_core_num) == ("Ascend910B4", 20, 40)


def test_events_need_recording():
    start, end = torch.npu.Event(enable_timing=True), torch.npu.Event(enable_timing=True)
    start.record()
    with pytest.raises(RuntimeError, match="record both"):
        start.elapsed_time(end)
    end.record()
    assert start.elapsed_time(end) >= 0


def test_the_card_takes_int32_indices():
    x, target = torch.randn(2, 3).npu(), torch.tensor([2, 0]).npu()
    assert torch.equal(nn.CrossEntropyLoss()(x, target.int()), functional.cross_entropy(x, target))
    assert functional.one_hot(target.int()).tolist() == [[0, 0, 1], [1, 0, 0]]
    assert functional.one_hot(target.int()).is_npu
    assert x.index_fill(1, index=target.int(), value=0).count_nonzero() == 2


def test_the_card_copies_between_overlapping_views():
    x = torch.arange(4).npu()
    x[1:] = x[:-1]
    x[1:].copy_(x[:-1])
    assert x.tolist() == [0, 0, 0, 1]
