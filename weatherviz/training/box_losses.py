"""DFA-YOLO's box loss, and those that its Table 4 compares. Each maps (N, 4) xyxy pairs in pixels to (N,) losses."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from ultralytics.utils.metrics import bbox_iou

EPSILON = 1e-7
WASSERSTEIN_PIXELS = 12.8


class Pairs(NamedTuple):
    """What the losses read of N predicted boxes and their labels. `hull_wh` is the smallest box around both."""

    iou: Tensor
    shift_xy: Tensor
    predicted_wh: Tensor
    target_wh: Tensor
    hull_wh: Tensor
    image_wh: Tensor

    @classmethod
    def of(cls, predicted: Tensor, target: Tensor, image_wh: Tensor) -> "Pairs":
        return cls(
            bbox_iou(predicted, target, xywh=False)[:, 0],
            (predicted[:, :2] + predicted[:, 2:] - target[:, :2] - target[:, 2:]) / 2,
            predicted[:, 2:] - predicted[:, :2],
            target[:, 2:] - target[:, :2],
            predicted[:, 2:].maximum(target[:, 2:]) - predicted[:, :2].minimum(target[:, :2]) + EPSILON,
            image_wh,
        )

    @property
    def change_wh(self) -> Tensor:
        return self.predicted_wh - self.target_wh


def _squared(xy: Tensor) -> Tensor:
    return xy.square().sum(-1)


def _shape_cost(pairs: Pairs, weights: Tensor | float = 1) -> Tensor:
    change = weights * pairs.change_wh.abs() / (pairs.predicted_wh.maximum(pairs.target_wh) + EPSILON)
    return ((1 - torch.exp(-change)) ** 4).sum(1)


def eiou(pairs: Pairs) -> Tensor:
    """Penalties on the centre, the width and the height, each relative to the hull."""
    centre = _squared(pairs.shift_xy) / _squared(pairs.hull_wh)
    return 1 - pairs.iou + centre + _squared(pairs.change_wh / pairs.hull_wh)


def siou(pairs: Pairs) -> Tensor:
    """A distance cost that depends on the angle between the centres, and a shape cost."""
    angle = 2 * pairs.shift_xy.prod(1).abs() / (_squared(pairs.shift_xy) + EPSILON)  # sin 2a
    distance = (1 - torch.exp((angle[:, None] - 2) * (pairs.shift_xy / pairs.hull_wh).square())).sum(1)
    return 1 - pairs.iou + (distance + _shape_cost(pairs)) / 2


def shapeiou(pairs: Pairs) -> Tensor:
    """Errors along the label's short side count for more. The scale factor is 1."""
    weights = 2 * pairs.target_wh.flip(1) / (pairs.target_wh.sum(1, keepdim=True) + EPSILON)
    centre = (weights * pairs.shift_xy.square()).sum(1) / _squared(pairs.hull_wh)
    return 1 - pairs.iou + centre + _shape_cost(pairs, weights) / 2


def mpdiou(pairs: Pairs) -> Tensor:
    """The distances of two opposite corners, relative to the image."""
    corners = _squared(pairs.shift_xy - pairs.change_wh / 2) + _squared(pairs.shift_xy + pairs.change_wh / 2)
    return 1 - pairs.iou + corners / _squared(pairs.image_wh)


def nwd(pairs: Pairs) -> Tensor:
    """The normalised Wasserstein distance between the boxes as Gaussians."""
    distance = _squared(pairs.shift_xy) + _squared(pairs.change_wh) / 4
    return 1 - torch.exp(-(distance + EPSILON).sqrt() / WASSERSTEIN_PIXELS)


class _Focusing(nn.Module):
    """Weighs each box by its difficulty relative to the running mean. The weight has no gradient."""

    mean_difficulty: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean_difficulty", torch.tensor(1.0))

    @torch.no_grad()
    def relative(self, difficulty: Tensor) -> Tensor:
        if self.training and len(difficulty):
            self.mean_difficulty.lerp_(difficulty.mean(), 0.01)
        return difficulty / (self.mean_difficulty + EPSILON)


class WIoU(_Focusing):
    """Wise-IoU v3, with alpha 1.9 and delta 3."""

    def forward(self, pairs: Pairs) -> Tensor:
        outlier = self.relative(1 - pairs.iou)
        attention = torch.exp(_squared(pairs.shift_xy) / _squared(pairs.hull_wh).detach())
        return outlier / (3 * 1.9 ** (outlier - 3)) * attention * (1 - pairs.iou)


class SWAWIoU(_Focusing):
    """Small-target Wasserstein-adaptive WIoU (DFA-YOLO, Eq. 13 to 21)."""

    def forward(self, pairs: Pairs) -> Tensor:
        area = pairs.target_wh.prod(1)
        smallness = torch.exp(-area / 1000)
        area_penalty = smallness * (pairs.predicted_wh.prod(1) - area).abs() / (area + EPSILON)
        distance = _squared(pairs.shift_xy) + _squared(pairs.change_wh) / 16 + 0.5 * area_penalty.clamp(max=10)
        similarity = torch.exp(-(distance + EPSILON).sqrt() / (WASSERSTEIN_PIXELS * (1 + smallness / 2)))
        return self.relative((1 - pairs.iou).clamp(min=0) ** 1.5) * (1 - similarity)


def box_loss(name: str) -> Callable[[Pairs], Tensor]:
    """Any loss but CIoU, which is Ultralytics' own."""
    plain = {loss.__name__: loss for loss in (eiou, siou, shapeiou, mpdiou, nwd)}
    return plain.get(name) or {"wiou": WIoU, "swawiou": SWAWIoU}[name]()
