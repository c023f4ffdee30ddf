import pytest
import torch

from weatherviz import InputError
from weatherviz.models import BOX_LOSSES, MODELS, PARTS, assemble
from weatherviz.nets.network import Network


@pytest.mark.parametrize(
    ("model", "scale", "classes", "millions"),
    [
        ("yolo11", "n", 5, 2.58),
        ("dfa-yolo", "n", 5, 2.68),
        ("yolo11", "s", 4, 9.4),
        ("fgcv-det", "s", 4, 7.7),
        ("yolo11+dsa", "n", 5, 2.54),
        ("yolo11+hmfm", "n", 5, 2.69),
    ],
)
def test_parameters_are_within_3_percent_of_the_papers(model, scale, classes, millions):
    network = Network(assemble(model, scale)[0], classes).fuse()
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(millions * 1e6, rel=0.03)


@pytest.mark.parametrize(
    "model", [*MODELS, *(f"yolo11+{part}" for part in (*PARTS, "bifpn+p2", "fewt@0,7") if part not in BOX_LOSSES)]
)
def test_each_part_trains_alone_on_a_non_square_input(model):
    network = Network(assemble(model)[0], 3)
    output = network(torch.rand(2, 3, 64, 96))
    strides = (4, 8, 16) if model in ("fgcv-det", "yolo11+cwg") else (4, 8, 16, 32)["p2" not in model :]
    assert output["scores"].shape == (2, 3, sum(64 * 96 // stride**2 for stride in strides))
    (output["scores"].square().mean() + output["boxes"].square().mean()).backward()
    assert [name for name, own in network.named_parameters() if own.requires_grad and own.grad is None] == []


@pytest.mark.parametrize(
    "model",
    ["yolo12", "yolo11+nothing", "dfa-yolo+hd", "fgcv-det+hmfm", "fgcv-det+p2", "yolo11+fewt@2", "fgcv-det+fewt@0"],
)
def test_impossible_models_are_refused(model):
    with pytest.raises(InputError):
        assemble(model)
