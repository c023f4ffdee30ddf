"""Ultralytics' detection loss, optionally with another box loss in place of its CIoU term."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.utils.loss import BboxLoss, v8DetectionLoss

from weatherviz.nets.network import Network
from weatherviz.training.box_losses import Pairs, box_loss

GAINS = SimpleNamespace(box=7.5, cls=0.5, dfl=1.5)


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

    def __init__(self, network: Network, box_loss: str) -> None:
        super().__init__()
        stock_model: Any = SimpleNamespace(parameters=network.parameters, args=GAINS, model=[network.head])
        self.criterion: Any = v8DetectionLoss(stock_model)
        if box_loss != "ciou":
            self.criterion.bbox_loss = self.box_term = _BoxTerm(box_loss).to(self.criterion.device)
        if self.criterion.device.type == "cpu":
            self.criterion.assigner = _ImageByImage(self.criterion.assigner)

    def forward(self, output: dict[str, Any], targets: Tensor) -> Tensor:
        """The three losses, summed over the batch's images.

        Args:
            output: What `Network` returns.
            targets: (N, 6) rows of image index, class id and a centre-xywh box as fractions of the image.
        """
        exact = {
            "boxes": output["boxes"].float(),
            "scores": output["scores"].float(),
            # Only the maps' shapes and type are read, to lay out the anchors.
            "feats": [level[:1, :1].float() for level in output["feats"]],
        }
        return self.criterion(exact, {"batch_idx": targets[:, 0], "cls": targets[:, 1], "bboxes": targets[:, 2:]})[0]
