import math
from types import SimpleNamespace

import pytest
import torch
from ultralytics.utils.loss import v8DetectionLoss

from weatherviz.models import BOX_LOSSES, Architecture, assemble
from weatherviz.nets.network import Network
from weatherviz.training.box_losses import Pairs, SWAWIoU, box_loss
from weatherviz.training.loss import DetectionLoss
from weatherviz.training.muon import orthogonalise
from weatherviz.training.recipes import RECIPES


def pairs(predicted, target):
    return Pairs.of(predicted, target, torch.tensor([100.0, 50]))


# A 20x10 box against a 10x10 label in the same corner: IoU 1/2, centres 5 apart, and the box itself as the hull.
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("eiou", 0.5 + 25 / 500 + 100 / 400),
        ("siou", 0.5 + (1 - math.exp(-2 / 16) + (1 - math.exp(-0.5)) ** 4) / 2),
        ("shapeiou", 0.5 + 25 / 500 + (1 - math.exp(-0.5)) ** 4 / 2),
        ("mpdiou", 0.5 + 100 / (100**2 + 50**2)),
        ("nwd", 1 - math.exp(-math.sqrt(25 + 25) / 12.8)),
        ("wiou", 0.5 / 0.995 / (3 * 1.9 ** (0.5 / 0.995 - 3)) * math.exp(25 / 500) * 0.5),
    ],
)
def test_rival_losses_by_hand(name, expected):
    loss = box_loss(name)(pairs(torch.tensor([[0.0, 0, 20, 10]]), torch.tensor([[0.0, 0, 10, 10]])))
    assert loss.item() == pytest.approx(expected, rel=1e-4)


def test_swawiou_by_hand():
    smallness = math.exp(-100 / 1000)
    distance = 5**2 + 10**2 / 16 + 0.5 * smallness * 100 / 100
    similarity = math.exp(-math.sqrt(distance) / (12.8 * (1 + smallness / 2)))
    loss = SWAWIoU().eval()(pairs(torch.tensor([[0.0, 0, 20, 10]]), torch.tensor([[0.0, 0, 10, 10]])))
    assert loss.item() == pytest.approx(0.5**1.5 * (1 - similarity), rel=1e-4)


@pytest.mark.parametrize("name", BOX_LOSSES[1:])
def test_a_loss_is_zero_and_smooth_at_a_perfect_box(name):
    box = torch.tensor([[0.0, 0, 10, 10]], requires_grad=True)
    value = box_loss(name)(pairs(box, box.detach()))
    value.backward()
    assert value.item() == pytest.approx(0, abs=1e-4)
    assert box.grad.isfinite().all()


@pytest.mark.parametrize("shape", [(2, 8, 30), (2, 30, 8)])
def test_muon_evens_out_singular_values(shape):
    values = torch.linalg.svdvals(orthogonalise(torch.randn(shape, generator=torch.Generator().manual_seed(0)) * 50))
    assert 0.6 < values.min() <= values.max() < 1.25


@pytest.fixture
def untrained():
    torch.manual_seed(0)
    network = Network(Architecture(), 2)
    return network, network(torch.rand(2, 3, 192, 256))


def losses_of(network, output, targets, box_loss="ciou", recipe="fast"):
    return DetectionLoss(network, box_loss, RECIPES[recipe])(output["boxes"], output["scores"], targets, (256, 192))


@pytest.mark.parametrize("name", ["yolo11", "fgcv-det"])
@pytest.mark.parametrize("seed", range(4))
def test_the_plain_loss_is_that_of_ultralytics(name, seed):
    """On crowds of overlapping boxes, from smaller than a cell to most of the image."""
    torch.manual_seed(seed)
    network = Network(assemble(name)[0], 2)
    output, count = network(torch.rand(3, 3, 192, 256)), 3**seed * 3
    size = 0.01 * 80 ** torch.rand(count, 2)
    centre = size / 2 + torch.rand(count, 2) * (1 - size)
    targets = torch.cat([torch.randint(3, (count, 1)).sort(0).values, torch.randint(2, (count, 1)), centre, size], 1)
    gains = SimpleNamespace(box=7.5, cls=0.5, dfl=1.5)
    stock = v8DetectionLoss(SimpleNamespace(parameters=network.parameters, args=gains, model=[network.head]))
    expected, _ = stock(output, {"batch_idx": targets[:, 0], "cls": targets[:, 1], "bboxes": targets[:, 2:]})
    ours, heads = losses_of(network, output, targets), (output["boxes"], output["scores"])
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(*(torch.autograd.grad(losses.sum(), heads) for losses in (ours, expected)))


@pytest.mark.parametrize("name", ["ciou", "swawiou"])
def test_a_batch_without_objects_teaches_only_the_classes(untrained, name):
    network, output = untrained
    losses = losses_of(network, output, torch.zeros(0, 6), name, "mixed")
    losses.sum().backward()
    assert (losses > 0).tolist() == [False, True, False]
    assert all(own.grad.isfinite().all() for own in network.parameters() if own.requires_grad)


@pytest.mark.parametrize(("recipe", "side", "taught"), [("fast", 128, 8), ("objects", 128, 32), ("objects", 100, 8)])
def test_large_objects_are_taught_to_the_coarsest_head(untrained, recipe, side, taught):
    network, output = untrained
    output["boxes"].retain_grad()
    targets = torch.tensor([[0, 1, 0.5, 0.5, side / 256, side / 192]])
    losses_of(network, output, targets, recipe=recipe).sum().backward()
    strides = torch.cat([torch.full([256 * 192 // stride**2], stride) for stride in network.strides])
    assert set(strides[output["boxes"].grad[0].any(0)].tolist()) == {taught}
