"""Ultralytics' detection loss, optionally with another box loss, and with more regard for large objects."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.utils.loss import BboxLoss, v8DetectionLoss
from ultralytics.utils.tal import TaskAlignedAssigner, dist2bbox, make_anchors

from weatherviz.nets.network import Network
from weatherviz.training.box_losses import Pairs, box_loss
from weatherviz.training.recipes import Recipe

BOX_GAIN, DFL_GAIN = 7.5, 1.5


def _side(xyxy: Tensor) -> Tensor:
    """(..., 1): the side of a square of each box's area."""
    return (xyxy[..., 2:] - xyxy[..., :2]).prod(-1, keepdim=True).sqrt()


class _BoxTerm(BboxLoss):
    """Keeps Ultralytics' score weighting and DFL."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.loss = box_loss(name)

    def forward(self, *args: Tensor) -> tuple[Tensor, Tensor]:
        _, predicted, _, target, scores, score_sum, positive, image_hw, stride = args
        # Boxes arrive in grid cells, but the losses' constants are sizes in pixels.
        losses = self.loss(Pairs.of((predicted * stride)[positive], (target * stride)[positive], image_hw.flip(0)))
        return (losses * scores[positive].sum(1)).sum() / score_sum, super().forward(*args)[1]


class _Assigner(TaskAlignedAssigner):
    """Keeps large objects for the coarsest head.

    The stock assigner teaches whichever cells fit best already. On small crops the coarsest head never fits best, so it
    never learns, and the finer ones see too little of a large object to box it whole.
    """

    def __init__(self, classes: int, strides: tuple[int, ...], large_side: float) -> None:
        super().__init__(topk=10, num_classes=classes, alpha=0.5, beta=6.0, stride=list(strides))
        self._coarsest, self._large_side = max(strides), large_side

    def select_candidates_in_gts(self, xy_centers: Tensor, gt_bboxes: Tensor, *args: Any, **options: Any) -> Tensor:
        # Strides are powers of two, so no finer cell has its centre where a coarsest one has.
        coarsest = xy_centers[:, 0] % self._coarsest == self._coarsest / 2
        inside = super().select_candidates_in_gts(xy_centers, gt_bboxes, *args, **options)
        return inside * (coarsest | (_side(gt_bboxes) <= self._large_side))


class _ImageByImage(nn.Module):
    """Runs the assigner on one image at a time.

    Batched, it pads every image to the most crowded one's number of boxes, which costs a CPU several times more.
    """

    def __init__(self, assigner: nn.Module) -> None:
        super().__init__()
        self.assigner = assigner

    def forward(
        self, scores: Tensor, boxes: Tensor, anchors: Tensor, labels: Tensor, targets: Tensor, real: Tensor
    ) -> list[Tensor]:
        results = []
        for i, count in enumerate(real.sum((1, 2)).clamp(min=1).int().tolist()):
            truth = (tensor[i : i + 1, :count] for tensor in (labels, targets, real))
            results.append(self.assigner(scores[i : i + 1], boxes[i : i + 1], anchors, *truth))
        return [torch.cat(parts) for parts in zip(*results, strict=True)]


class DetectionLoss(nn.Module):
    """Box, class and DFL losses of a batch, computed in float32."""

    def __init__(self, network: Network, box_loss: str, recipe: Recipe) -> None:
        super().__init__()
        stock_model: Any = SimpleNamespace(parameters=network.parameters, args=None, model=[network.head])
        self._stock: Any = v8DetectionLoss(stock_model)
        self._recipe = recipe
        self._stock.assigner = _Assigner(network.head.nc, network.strides, recipe.large_side)
        if box_loss != "ciou":
            self._stock.bbox_loss = self.box_term = _BoxTerm(box_loss).to(self._stock.device)
        if self._stock.device.type == "cpu":
            self._stock.assigner = _ImageByImage(self._stock.assigner)

    def forward(self, output: dict[str, Any], targets: Tensor) -> Tensor:
        """The three losses, summed over the batch's images.

        Args:
            output: What `Network` returns.
            targets: (N, 6) rows of image index, class id and a centre-xywh box as fractions of the image.
        """
        stock = self._stock
        sides, logits = output["boxes"], output["scores"].float().transpose(1, 2).contiguous()
        # Only the maps' shapes and type are read, to lay out the anchors.
        anchors, stride = make_anchors([level[:1, :1].float() for level in output["feats"]], stock.stride, 0.5)
        image_hw = logits.new_tensor(output["feats"][0].shape[2:]) * stock.stride[0]
        labels, truth = stock.preprocess(targets, len(sides), image_hw[[1, 0, 1, 0]]).split((1, 4), 2)
        boxes, real = self._all_boxes(sides, anchors) * stride, (truth.sum(2, keepdim=True) > 0).float()
        _, wanted, scores, positive, _ = stock.assigner(
            logits.detach().sigmoid(), boxes, anchors * stride, labels, truth, real
        )
        weight = (_side(wanted) * positive[..., None] / self._recipe.large_side).clamp(min=1)
        total = (scores * weight).sum().clamp(min=1)

        # Few cells are taught a box. They go on as one image, which spares the backward pass all the others.
        image, cell = positive.nonzero(as_tuple=True)
        sides, anchors, stride = sides[image, :, cell].float()[None], anchors[cell], stride[cell]
        wanted, shares, every = (own[image, cell][None] for own in (wanted, scores * weight, positive.bool()))
        box, dfl = stock.bbox_loss(
            sides, stock.bbox_decode(anchors, sides), anchors, wanted / stride, shares, total, every, image_hw, stride
        )
        classes = (stock.bce(logits, scores) * weight).sum() / total
        return torch.stack([box * BOX_GAIN, classes * self._recipe.class_gain, dfl * DFL_GAIN]) * len(logits)

    def _all_boxes(self, sides: Tensor, anchors: Tensor) -> Tensor:
        """(B, A, 4) xyxy in cells, for the assigner. Ultralytics' softmax along the last axis is slower."""
        distances = [self._stock.proj @ own.float().unflatten(0, (4, -1)).softmax(1) for own in sides.detach()]
        return dist2bbox(torch.stack(distances).transpose(1, 2), anchors, xywh=False)
