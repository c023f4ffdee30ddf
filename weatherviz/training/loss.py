"""Ultralytics' detection loss, optionally with DFA-YOLO's SWAWIoU in place of its CIoU term."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.utils.loss import BboxLoss, v8DetectionLoss
from ultralytics.utils.metrics import bbox_iou

from weatherviz.models import BoxLoss
from weatherviz.nets.network import Network

GAINS = SimpleNamespace(box=7.5, cls=0.5, dfl=1.5)
EPSILON = 1e-7


class SWAWIoU(nn.Module):
    """Small-target Wasserstein-adaptive WIoU (DFA-YOLO, Eq. 13 to 21)."""

    mean_difficulty: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean_difficulty", torch.tensor(1.0))

    def forward(self, predicted: Tensor, target: Tensor) -> Tensor:
        """The loss of each pair of (N, 4) xyxy boxes, in pixels, as (N,)."""
        predicted_wh, target_wh = predicted[:, 2:] - predicted[:, :2], target[:, 2:] - target[:, :2]
        shift = (predicted[:, :2] + predicted[:, 2:] - target[:, :2] - target[:, 2:]) / 2
        area = target_wh.prod(1)
        smallness = torch.exp(-area / 1000)
        area_penalty = smallness * (predicted_wh.prod(1) - area).abs() / (area + EPSILON)
        distance = shift.square().sum(1) + (predicted_wh - target_wh).square().sum(1) / 16
        distance = distance + 0.5 * area_penalty.clamp(max=10)
        similarity = torch.exp(-(distance + EPSILON).sqrt() / (12.8 * (1 + smallness / 2)))
        with torch.no_grad():
            difficulty = (1 - bbox_iou(predicted, target, xywh=False)[:, 0]).clamp(min=0) ** 1.5
            if self.training and len(difficulty):
                self.mean_difficulty.lerp_(difficulty.mean(), 0.01)
        return difficulty / (self.mean_difficulty + EPSILON) * (1 - similarity)


class _SWAWIoUTerm(BboxLoss):
    """Keeps Ultralytics' score weighting and DFL."""

    def __init__(self) -> None:
        super().__init__()
        self.swawiou = SWAWIoU()

    def forward(self, *args: Tensor) -> tuple[Tensor, Tensor]:
        _, predicted, _, target, scores, score_sum, positive, _, stride = args
        # Boxes arrive in grid cells, but the paper's constants are sizes in pixels.
        losses = self.swawiou((predicted * stride)[positive], (target * stride)[positive])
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

    def __init__(self, network: Network, box_loss: BoxLoss) -> None:
        super().__init__()
        stock_model: Any = SimpleNamespace(parameters=network.parameters, args=GAINS, model=[network.head])
        self.criterion: Any = v8DetectionLoss(stock_model)
        if box_loss == "swawiou":
            self.criterion.bbox_loss = self.box_term = _SWAWIoUTerm().to(self.criterion.device)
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
