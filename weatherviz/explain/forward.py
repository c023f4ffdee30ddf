"""One forward pass, kept with its graph so that any number of maps can be drawn from it."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from weatherviz.data.images import Pixels
from weatherviz.explain.blocks import probes
from weatherviz.inference.detections import Detections, box_iou, sigmoid
from weatherviz.inference.letterbox import Letterbox
from weatherviz.inference.proposals import Proposer, to_input

MIN_LOGIT = -4.6
"""A confidence of 0.01. Boxes are decoded down to it."""


@dataclass(frozen=True)
class Anchor:
    """One class score of one cell of the head."""

    level: int
    cell: int
    class_id: int


class ForwardPass:
    """The graph starts at the backbone's outputs, since no map is drawn from deeper than that.

    Attributes:
        layers: The maps at each depth. At ``head`` and ``neck`` there is one for each level of the head.
        recorded: What the modules that `probes` names gave.
        logits: (classes, H x W) class scores for each level.
    """

    def __init__(self, proposer: Proposer, canvas: Pixels, letterbox: Letterbox) -> None:
        self.canvas, self.letterbox, self._proposer = canvas, letterbox, proposer
        network, inputs = proposer.network, dict[nn.Module, Tensor]()
        self.recorded: dict[nn.Module, Tensor] = {}
        with ExitStack() as hooks:
            for block in network.last_blocks():
                hooks.enter_context(block.register_forward_pre_hook(lambda m, args: inputs.update({m: args[0]})))
            for probe in probes(network):
                hooks.enter_context(probe.register_forward_hook(lambda m, _, y: self.recorded.update({m: y.detach()})))
            with torch.no_grad():
                pixels = torch.from_numpy(canvas[None]).to(next(network.parameters()).device)
                backbone = [level.requires_grad_() for level in network.run_backbone(to_input(pixels))]
            maps = network.run_neck(backbone)
        self.layers = {"head": maps, "neck": [inputs[block] for block in network.last_blocks()], "backbone": backbone}
        self._scores = [branch(level).flatten(2)[0] for branch, level in zip(network.head.cv3, maps, strict=True)]
        self.logits = [scores.detach().cpu().numpy() for scores in self._scores]
        chosen = [np.flatnonzero(logits.max(0) >= MIN_LOGIT) for logits in self.logits]
        self._levels = np.repeat(np.arange(len(maps)), [len(cells) for cells in chosen])
        self._cells = np.concatenate(chosen)
        self._boxes = np.concatenate([self.boxes(level, cells) for level, cells in enumerate(chosen)])
        self._candidate_logits = np.concatenate(
            [own[:, cells].T for own, cells in zip(self.logits, chosen, strict=True)]
        )

    @torch.no_grad()
    def boxes(self, level: int, cells: NDArray[np.int64]) -> NDArray[np.float32]:
        """The boxes, in the photo, of cells given in rising order."""
        features = self.layers["head"][level]
        mask = torch.zeros_like(features[:, :1], dtype=torch.bool, memory_format=torch.contiguous_format)
        mask.view(-1)[torch.from_numpy(cells)] = True
        _, centres, distances = (part.cpu().numpy() for part in self._proposer.decode(level, features, mask))
        return self.letterbox.to_photo(np.c_[centres - distances[:, :2], centres + distances[:, 2:]])

    def detections(self, conf: float, iou: float) -> list[Anchor]:
        """The anchors behind what `detect` returns."""
        confidence, class_id = sigmoid(self._candidate_logits.max(1)), self._candidate_logits.argmax(1)
        order = np.argsort(-confidence, kind="stable")[: (confidence >= conf).sum()]
        kept = order[Detections(self._boxes, confidence, class_id)[order].survivors(iou)]
        return [Anchor(self._levels[index], self._cells[index], class_id[index]) for index in kept]

    def best_for(self, xyxy: NDArray[np.floating], class_ids: list[int]) -> tuple[Anchor, NDArray[np.float32]]:
        """The best-scoring anchor whose box fits this one or, failing that, whose cell lies in it; and its box."""
        fitting = np.flatnonzero(box_iou(xyxy[None], self._boxes)[0] >= 0.5)
        if len(fitting):
            logits = self._candidate_logits[fitting][:, class_ids]
            row, column = np.unravel_index(logits.argmax(), logits.shape)
            index = fitting[row]
            return Anchor(self._levels[index], self._cells[index], class_ids[column]), self._boxes[index]
        options = [self._best_inside(level, xyxy, class_ids) for level in range(len(self.logits))]
        anchor = max(options, key=self.logit)
        return anchor, self.boxes(anchor.level, np.array([anchor.cell]))[0]

    def _best_inside(self, level: int, xyxy: NDArray[np.floating], class_ids: list[int]) -> Anchor:
        height, width = self.layers["head"][level].shape[2:]
        corners = self.letterbox.to_canvas(xyxy) / self._proposer.network.strides[level]
        left, top, right, bottom = corners.clip(0, (width - 1, height - 1) * 2).astype(int)
        cells = (np.arange(top, bottom + 1)[:, None] * width + np.arange(left, right + 1)).ravel()
        logits = self.logits[level][:, cells][class_ids]
        row, column = np.unravel_index(logits.argmax(), logits.shape)
        return Anchor(level, cells[column], class_ids[row])

    def logit(self, anchor: Anchor) -> float:
        return float(self.logits[anchor.level][anchor.class_id, anchor.cell])

    def gradients(self, anchors: list[Anchor], depth: str) -> list[tuple[Any, Any]]:
        """Activations and gradients, as arrays, of the layers at a depth for the sum of these anchors' logits."""
        sums = {}
        for level in {anchor.level for anchor in anchors}:
            own = [(anchor.class_id, anchor.cell) for anchor in anchors if anchor.level == level]
            sums[level] = self._scores[level][tuple(torch.tensor(own).T)].sum()
        layers = self.layers[depth]
        if depth == "backbone":
            found = torch.autograd.grad(list(sums.values()), layers, retain_graph=True, allow_unused=True)
            pairs = [(layer, gradient) for layer, gradient in zip(layers, found, strict=True) if gradient is not None]
        else:
            # Level by level, or a coarse level's score would also be counted in the finer maps that feed it.
            pairs = [(layers[i], torch.autograd.grad(sums[i], layers[i], retain_graph=True)[0]) for i in sorted(sums)]
        return [(layer.detach().cpu().numpy(), gradient.cpu().numpy()) for layer, gradient in pairs]
