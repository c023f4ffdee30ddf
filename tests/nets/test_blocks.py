"""Each block against its paper's equations, on inputs small enough to work by hand."""

import copy
import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from weatherviz.nets.apconv import BASE_PADDING, APConv, LearnedPad
from weatherviz.nets.cwg import Node, WeightedConcat
from weatherviz.nets.dsa import DSA, sample_strips
from weatherviz.nets.fewt import FEWT, HaarBands
from weatherviz.nets.hd import HDBottleneck, HiddenStateMixer
from weatherviz.nets.hmfm import HMFM, DilatedDepthwise


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("gradients", [True, False])
@pytest.mark.parametrize(
    ("offsets", "expected"),
    [
        ([0, 0, 0], [11, 111, 1110, 1100]),
        ([0, 0.5, 0], [15.5, 156, 1560, 600]),
        ([-9, 0, 9], [1, 10, 100, 1000]),
        ([0.75, 0, -1], [2.75, 27.75, 277.5, 2775]),
    ],
)
def test_dsa_sums_interpolated_taps_and_reads_zero_outside(offsets, expected, gradients):
    row = torch.tensor([1.0, 10, 100, 1000]).view(1, 1, 4, 1)
    with torch.set_grad_enabled(gradients):
        assert_close(
            sample_strips(row, torch.tensor(offsets).float().expand(1, 1, 4, 3)).flatten(),
            torch.tensor(expected).float(),
        )


@pytest.mark.parametrize("vertical", [True, False])
def test_dsa_samples_alike_with_and_without_gradients(vertical):
    values, offsets = torch.randn(2, 5, 8, 3), 3 * torch.randn(2, 5, 8, 7)
    learning = sample_strips(values, offsets, vertical=vertical)
    with torch.no_grad():
        assert_close(sample_strips(values, offsets, vertical=vertical), learning)


def test_dsa_offsets_get_a_gradient_at_zero():
    offsets = torch.zeros(1, 1, 3, 1, requires_grad=True)
    sample_strips(torch.tensor([1.0, 4, 9]).view(1, 1, 3, 1), offsets).sum().backward()
    assert offsets.grad.flatten().tolist() == [3, 5, -9]


def test_undeformed_dsa_gates_by_the_mean_of_a_square():
    dsa, x = DSA(4).eval(), torch.randn(2, 4, 9, 13)
    u = F.gelu(dsa.expand(x))
    square = F.avg_pool2d(dsa.value(dsa.local(u)), 7, 1, 3)
    assert_close(dsa(x), x + dsa.norm(dsa.project(u * dsa.attention(square))))


def test_hmfm_with_every_gate_at_one_half():
    hmfm, x = HMFM(16).eval(), torch.randn(1, 16, 5, 8)
    for parameter in hmfm.parameters():
        nn.init.zeros_(parameter)
    # X' = X + X/2, X'' = X' + X'/2, Y = X + X''/2.
    assert_close(hmfm(x), x * (1 + 1.5 * 1.5 / 2))


def test_hmfm_spatial_attention_reads_mean_maximum_and_deviation():
    hmfm, seen = HMFM(2).eval(), []
    for parameter in hmfm.parameters():
        nn.init.zeros_(parameter)
    hmfm.spatial_attention.register_forward_pre_hook(lambda _, args: seen.append(args[0]))
    hmfm(torch.tensor([1.0, 3]).view(1, 2, 1, 1))
    assert_close(seen[0].flatten(), 2.25 * torch.tensor([2.0, 3, 1]))


@pytest.mark.parametrize("dilation", [5, 7])
def test_dilated_convolution_trains_as_it_infers(dilation):
    conv, x = DilatedDepthwise(4, dilation), torch.randn(2, 4, 11, 16)
    assert_close(conv.train()(x), conv.eval()(x))


def test_haar_bands():
    assert HaarBands()(torch.tensor([[[[1.0, 2], [4, 8]]]])).flatten().tolist() == [7.5, 4.5, 2.5, 1.5]
    x = torch.randn(1, 3, 5, 7)
    assert_close(HaarBands()(x).square().sum(), x.square().sum())


@pytest.mark.parametrize("whole", [list, torch.tensor])
def test_padding_gradient_is_the_finite_difference(whole):
    x, weights = torch.randn(1, 2, 3, 4, requires_grad=True), torch.randn(1, 2, 4, 7)
    left_top = torch.tensor([3.0, 0], requires_grad=True)

    def loss(padding):
        return (F.pad(x, padding) * weights).sum()

    ours, plain = (LearnedPad.apply(x, left_top, whole([3, 0]), (3, 1)) * weights).sum(), loss([3, 0, 0, 1])
    along = torch.stack([plain - loss([2, 1, 0, 1]), loss([3, 0, 1, 0]) - plain])
    assert_close((ours, *torch.autograd.grad(ours, (x, left_top))), (plain, *torch.autograd.grad(plain, x), along))


def test_compiled_apconv_follows_its_padding_without_compiling_again():
    block, x = APConv(4, 16), torch.randn(2, 4, 8, 12, requires_grad=True)
    compiled, weights = torch.compile(block, fullgraph=True, backend="aot_eager"), torch.randn(2, 16, 4, 6)
    for stance in ("default", "fail_on_recompile"):
        with torch.compiler.set_stance(stance):
            assert_close(
                *(torch.autograd.grad(own(x), (x, block.padding_change), weights) for own in (compiled, block))
            )
        block.padding_change.data.normal_(std=2)


def test_apconv_learns_another_padding():
    teacher = APConv(4, 16)
    student = copy.deepcopy(teacher)
    teacher.padding_change.data[0] = torch.tensor([-1.0, 1, 0, 0])
    assert student.paddings() == [list(row) for row in BASE_PADDING] != teacher.paddings()
    optimiser = torch.optim.Adam([student.padding_change], 0.05)
    for _ in range(60):
        x = F.avg_pool2d(torch.randn(4, 4, 20, 28), 5, 1)
        optimiser.zero_grad()
        F.mse_loss(student(x), teacher(x).detach()).backward()
        optimiser.step()
        student.constrain()
    assert student.paddings() == teacher.paddings()


def test_hidden_state_mixer_follows_its_equations():
    mixer, x = HiddenStateMixer(4, states=2), torch.randn(1, 4, 3, 5)
    b, c, step = mixer.local(mixer.project(x))[0].flatten(1).split(2)
    constant = torch.tensor([[3.0], [11.0]])  # The paper's A, which must make no difference.
    states = x[0].flatten(1) @ ((step + constant).softmax(1) * b).T
    hidden, gate = (mixer.hidden.weight @ states).split(4)
    y = mixer.out.weight @ (hidden * (gate.sigmoid() + 1)) @ c
    assert_close(mixer(x)[0].flatten(1), mixer.norm(y.T / 2).T)


def test_weighted_concatenation_is_normalised_and_rectified():
    concat = WeightedConcat(3)
    concat.weight.data = torch.tensor([1.0, 3, -2])
    joined = concat([torch.ones(1, 1, 1, 1), torch.full((1, 2, 1, 1), 2.0)])
    assert_close(joined.flatten(), torch.tensor([0.75, 4.5, 0]), atol=1e-3, rtol=0)


def test_a_node_trains_the_function_that_it_computes_at_inference():
    node, maps = Node(8, 8, 16, upward=True).eval(), (torch.randn(2, 8, 2, 3), torch.randn(2, 8, 4, 6))
    nn.init.normal_(node.concat.weight, 1)
    results = []
    for node.training in (False, True):  # Its BatchNorm layers stay as they are.
        output = node(*maps)
        results.append([output, *torch.autograd.grad(output.square().sum(), list(node.parameters()))])
    assert_close(*results)


BLOCKS = {
    "dsa": lambda: DSA(64),
    "hmfm": lambda: HMFM(64),
    "fewt": lambda: FEWT(64, 64),
    "apconv": lambda: APConv(64, 64),
    "hd": lambda: HDBottleneck(64),
    "cwg": lambda: Node(64, 64, 64, upward=True),
}


@pytest.mark.parametrize("name", BLOCKS)
def test_bf16_gradients_follow_float32(name):
    block = BLOCKS[name]().to(memory_format=torch.channels_last)
    x = torch.randn(2, 64, 32, 48).contiguous(memory_format=torch.channels_last)
    inputs, gradients = (F.avg_pool2d(x, 2), x) if name == "cwg" else (x,), []
    target = torch.randn_like(block(*inputs))
    for low_precision in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=low_precision):
            output = block(*inputs)
        gradients.append(torch.autograd.grad((output.float() * target).sum(), list(block.parameters())))
    largest = max(exact.norm() for exact in gradients[0])
    for (parameter, _), exact, rounded in zip(block.named_parameters(), *gradients, strict=True):
        # A gradient that a later norm cancels is rounding noise in both precisions.
        assert math.isfinite(rounded.norm()), parameter
        assert (rounded - exact).norm() <= 0.25 * exact.norm() + 0.01 * largest, parameter
