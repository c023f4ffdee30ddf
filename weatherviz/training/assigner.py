"""Which cells learn which label: Ultralytics' task-aligned assignment, on lists of pairs.

Ultralytics' own fills tables of images by labels by cells. With crowded images and a head at stride 4, those hold a
billion entries, nearly all of them zero.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from ultralytics.utils.metrics import bbox_iou
from ultralytics.utils.tal import TaskAlignedAssigner

TOP_CELLS = 10
SCORE_POWER, OVERLAP_POWER = 0.5, 6


class Labels(NamedTuple):
    """A batch's N objects, with boxes in pixels."""

    image: Tensor
    class_id: Tensor
    xyxy: Tensor

    @property
    def side(self) -> Tensor:
        """The side of a square of each box's area."""
        return (self.xyxy[:, 2:] - self.xyxy[:, :2]).prod(1).sqrt()


class Places(NamedTuple):
    """P pairs of a label and a cell of its image. `centre` (P, 2) and `stride` (P, 1) are in pixels."""

    label: Tensor
    cell: Tensor
    centre: Tensor
    stride: Tensor

    def boxes(self, sides: Tensor) -> Tensor:
        """(P, 4) xyxy, from the (P, 4, bins) logits of the distance to each side."""
        distances = sides.softmax(2) @ torch.arange(sides.shape[2], dtype=sides.dtype, device=sides.device)
        return torch.cat(
            [self.centre - distances[:, :2] * self.stride, self.centre + distances[:, 2:] * self.stride], 1
        )


def candidates(labels: Labels, strides: tuple[int, ...], bins: int, image_wh: Tensor, large_side: float) -> Places:
    """The cells whose centres lie in each label's box, after a thin one has been widened.

    Objects above `large_side` get only cells of the coarsest head. On small crops that head never fits best, so it
    would never learn, and the finer ones see too little of a large object to box it whole.
    """
    stride = image_wh.new_tensor(strides)[:, None]
    grid_wh = (image_wh // stride).long()
    low, high = labels.xyxy[:, None].chunk(2, 2)
    widened = high - low  # The next call widens it in place, and returns the finest stride open to each box.
    finest = TaskAlignedAssigner(stride=list(strides), reg_max=bins).widen_thin_boxes(widened, widened.new_ones(1))
    margin = (widened - (high - low)) / 2
    first = ((low - margin) / stride + 0.5).floor().long().clamp(min=0)  # (N, heads, 2)
    span = (((high + margin) / stride - 0.5).ceil().long().minimum(grid_wh) - first).clamp(min=0)
    finest = finest[:, 0].masked_fill(labels.side[:, None] > large_side, max(strides))
    counts = (span.prod(2) * (finest <= stride.T)).flatten()

    block = torch.repeat_interleave(counts)
    label, head, width = block // len(strides), block % len(strides), span[..., 0].flatten()[block]
    within = torch.arange(len(block), device=block.device) - (counts.cumsum(0) - counts)[block]
    xy = first[label, head] + torch.stack([within % width, within // width], 1)
    cells = grid_wh.prod(1)
    cell = (cells.cumsum(0) - cells)[head] + xy[:, 1] * grid_wh[head, 0] + xy[:, 0]
    return Places(label, cell, (xy + 0.5) * stride[head], stride[head])


@torch.no_grad()
def assign(labels: Labels, places: Places, sides: Tensor, logits: Tensor) -> tuple[Places, Tensor]:
    """The places that are taught, no cell twice, and the score that each should give.

    Args:
        sides: (B, 4, bins, cells).
        logits: (B, classes, cells).
    """
    label, image = places.label, labels.image[places.label]
    boxes = places.boxes(sides[image, :, :, places.cell].float())
    overlap = bbox_iou(labels.xyxy[label], boxes, xywh=False, CIoU=True)[:, 0].clamp(min=0)
    fit = logits[image, labels.class_id[label], places.cell].sigmoid() ** SCORE_POWER * overlap**OVERLAP_POWER
    claimed = ((_rank(label, fit) < TOP_CELLS) & (fit > 0)).float()
    # A cell that several labels claim goes to the label that it overlaps most.
    cell = image * logits.shape[2] + places.cell
    claims = claimed.new_zeros(len(logits) * logits.shape[2]).index_add_(0, cell, claimed)[cell]
    kept = ((claims > 0) & (_rank(cell, overlap.where(claims > 1, claimed)) == 0)).nonzero()[:, 0]

    label, fit = label[kept], fit[kept]
    best_fit, best_overlap = (
        own.new_zeros(len(labels.xyxy)).scatter_reduce_(0, label, own, "amax")[label] for own in (fit, overlap[kept])
    )
    return Places(*(own[kept] for own in places)), fit * best_overlap / (best_fit + 1e-9)


def _rank(group: Tensor, value: Tensor) -> Tensor:
    """How many values of its group come before each one, largest first."""
    order = value.argsort(descending=True, stable=True)
    groups, regrouping = group[order].sort(stable=True)
    ranks = torch.arange(len(order), device=order.device) - torch.searchsorted(groups, groups)
    return torch.empty_like(ranks).scatter_(0, order[regrouping], ranks)
