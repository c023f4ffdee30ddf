import math

import pytest
import torch

from weatherviz.training.loss import SWAWIoU
from weatherviz.training.muon import orthogonalise


def test_swawiou_by_hand():
    # A 20x10 box against a 10x10 label in the same corner: IoU 1/2, centres 5 apart.
    smallness = math.exp(-100 / 1000)
    distance = 5**2 + 10**2 / 16 + 0.5 * smallness * 100 / 100
    similarity = math.exp(-math.sqrt(distance) / (12.8 * (1 + smallness / 2)))
    loss = SWAWIoU().eval()(torch.tensor([[0.0, 0, 20, 10]]), torch.tensor([[0.0, 0, 10, 10]]))
    assert loss.item() == pytest.approx(0.5**1.5 * (1 - similarity), rel=1e-4)


def test_swawiou_is_zero_and_smooth_at_a_perfect_box():
    box, loss = torch.tensor([[0.0, 0, 10, 10]], requires_grad=True), SWAWIoU()
    value = loss(box, box.detach())
    value.backward()
    assert value.item() == pytest.approx(0, abs=1e-6)
    assert box.grad.isfinite().all()
    assert loss.mean_difficulty.item() == pytest.approx(0.99)


@pytest.mark.parametrize("shape", [(2, 8, 30), (2, 30, 8)])
def test_muon_evens_out_singular_values(shape):
    values = torch.linalg.svdvals(orthogonalise(torch.randn(shape, generator=torch.Generator().manual_seed(0)) * 50))
    assert 0.6 < values.min() <= values.max() < 1.25
