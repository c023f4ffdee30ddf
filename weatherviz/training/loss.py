"""Ultralytics' detection loss, optionally with another box loss, and with more regard for large objects."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from ultralytics.utils.loss import DFLoss
from ultralytics.utils.metrics import bbox_iou
from ultralytics.utils.ops import xywh2xyxy
from ultralytics.utils.tal import bbox2dist

from weatherviz.nets.network import Network
from weatherviz.training.assigner import Labels, assign, candidates
from weatherviz.training.box_losses import Pairs, box_loss
from weatherviz.training.recipes import Recipe

BOX_GAIN, DFL_GAIN = 7.5, 1.5


class _BoxTerm(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.loss = None if name == "ciou" else box_loss(name)

    def forward(self, predicted: Tensor, target: Tensor, image_wh: Tensor) -> Tensor:
        if self.loss is None:
            return 1 - bbox_iou(predicted, target, xywh=False, CIoU=True)[:, 0]
        return self.loss(Pairs.of(predicted, target, image_wh))


class DetectionLoss(nn.Module):
    """Box, class and DFL losses of a batch, computed in float32."""

    def __init__(self, network: Network, box_loss: str, recipe: Recipe) -> None:
        super().__init__()
        self._strides, self._recipe = network.strides, recipe
        self._dfl = DFLoss(network.head.reg_max)
        self.box_term = _BoxTerm(box_loss)

    def forward(self, sides: Tensor, logits: Tensor, targets: Tensor, size_wh: tuple[int, int]) -> Tensor:
        """The three losses, summed over the batch's images.

        Args:
            sides: The ``boxes`` that `Network` returns.
            logits: Its ``scores``.
            targets: (N, 6) rows of image index, class id and a centre-xywh box as fractions of the image.
        """
        sides, logits, image_wh = sides.unflatten(1, (4, -1)), logits.float(), targets.new_tensor(size_wh)
        labels = Labels(targets[:, 0].long(), targets[:, 1].long(), xywh2xyxy(targets[:, 2:] * image_wh.repeat(2)))
        places = candidates(labels, self._strides, sides.shape[2], image_wh, self._recipe.large_side)
        places, scores = assign(labels, places, sides, logits)
        taught = Labels(*(own[places.label] for own in labels))
        weight = (taught.side / self._recipe.large_side).clamp(min=1)
        shares = scores * weight

        wanted, cell_weight = torch.zeros_like(logits), torch.ones_like(logits[:, 0])
        wanted[taught.image, taught.class_id, places.cell] = scores
        cell_weight[taught.image, places.cell] = weight
        classes = F.binary_cross_entropy_with_logits(logits, wanted, cell_weight[:, None], reduction="sum")
        sides = sides[taught.image, :, :, places.cell].float()
        box = self.box_term(places.boxes(sides), taught.xyxy, image_wh) @ shares
        dfl = self._dfl(sides.flatten(0, 1), bbox2dist(places.centre, taught.xyxy) / places.stride)[:, 0] @ shares
        losses = torch.stack([box * BOX_GAIN, classes * self._recipe.class_gain, dfl * DFL_GAIN])
        return losses * len(logits) / shares.sum().clamp(min=1)
