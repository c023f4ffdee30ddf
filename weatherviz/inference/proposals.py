"""The graphs that the back ends run: from pixels to anchors with their boxes and scores."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from weatherviz.nets.network import DetectionNetwork


class SparseBoxBranch(nn.Module):
    """One level of the head's box branch, computed only at chosen cells.

    Over the whole map this branch is a quarter to a third of the network's work, and nearly all of it goes to cells
    that hold no object. The result at the chosen cells is the same.
    """

    def __init__(self, branch: Any) -> None:
        super().__init__()
        self.first, self.second, self.last = (_as_linear(conv) for conv in (branch[0].conv, branch[1].conv, branch[2]))
        self.activation = branch[0].act

    def forward(self, features: Tensor, chosen: Tensor, cells: Tensor) -> Tensor:
        """Logits (N, 4 x bins), given a (1, C, H, W) map, a (1, 1, H, W) mask of N cells, and their flat indices."""
        height, width = features.shape[2:]
        # The second convolution needs the first one's result around each chosen cell.
        needed = F.max_pool2d(chosen.to(features.dtype), 3, 1, 1).flatten() > 0
        rows = features.permute(0, 2, 3, 1).flatten(0, 2)
        neighbours, inside = _neighbours(needed.nonzero()[:, 0], height, width)
        hidden = self.activation(self.first(_patches(rows, neighbours, inside)))
        row_of_cell = (needed.long().cumsum(0) - 1).clamp(min=0)
        neighbours, inside = _neighbours(cells, height, width)
        row_of_neighbour = row_of_cell.index_select(0, neighbours.flatten()).view(-1, 9)
        return self.last(self.activation(self.second(_patches(hidden, row_of_neighbour, inside))))


def _as_linear(conv: nn.Conv2d) -> nn.Linear:
    """The same weights, for patches laid out by row, column and channel."""
    weight = conv.weight.detach().permute(0, 2, 3, 1).flatten(1)
    linear = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    linear.weight, linear.bias = nn.Parameter(weight), conv.bias  # type: ignore[assignment]
    return linear


def _neighbours(cells: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """(N, 9) flat indices of the 3x3 cells around each cell, and which of them lie on the map."""
    row = torch.div(cells[:, None], width, rounding_mode="trunc")
    y = row + torch.tensor([-1, -1, -1, 0, 0, 0, 1, 1, 1], device=cells.device)
    x = cells[:, None] - row * width + torch.tensor([-1, 0, 1] * 3, device=cells.device)
    inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    return (y * width + x) * inside.long(), inside


def _patches(rows: Tensor, neighbours: Tensor, inside: Tensor) -> Tensor:
    channels = int(rows.shape[1])
    gathered = rows.index_select(0, neighbours.flatten()) * inside.reshape(-1, 1).to(rows.dtype)
    return gathered.view(-1, 9 * channels)


def to_input(pixels: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """(B, H, W, 3) uint8 as a network reads it."""
    return pixels.permute(0, 3, 1, 2).to(dtype) / 255


def _centres(cells: Tensor, width: int, stride: int) -> Tensor:
    """(N, 2) pixels, of cells given by flat index."""
    row = torch.div(cells, width, rounding_mode="trunc")
    return torch.stack([cells - row * width, row], 1) * stride + stride // 2


def _distances(sides: Tensor, bins: int, stride: int) -> Tensor:
    """(N, 4) pixels, from the box branch's (N, 4 x bins) output."""
    sides = sides.float()
    if bins > 1:  # YOLO26 gives each distance directly; the others give a distribution over it.
        sides = (sides.view(-1, 4, bins).softmax(2) * torch.arange(bins, device=sides.device).float()).sum(2)
    return sides * stride


class DenseProposer(nn.Module):
    """Decodes every anchor of a batch. No shape depends on the pixels, which suits a GPU. It fuses the network."""

    def __init__(self, network: DetectionNetwork) -> None:
        super().__init__()
        self.network = network.fuse().requires_grad_(False)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Centres (A, 2), distances (B, A, 4) and logits (B, A, classes) for (B, H, W, 3) uint8; see `Proposer`."""
        head, centres, distances, logits = self.network.head, [], [], []
        for level, features in enumerate(self.network.features(to_input(pixels, next(self.parameters()).dtype))):
            (batch, _, height, width), stride = features.shape, self.network.strides[level]
            centres.append(_centres(torch.arange(height * width, device=pixels.device), width, stride))
            sides = head.cv2[level](features).permute(0, 2, 3, 1).flatten(0, 2)
            distances.append(_distances(sides, head.reg_max, stride).view(batch, -1, 4))
            logits.append(head.cv3[level](features).permute(0, 2, 3, 1).flatten(1, 2).float())
        return torch.cat(centres), torch.cat(distances, 1), torch.cat(logits, 1)


class Proposer(nn.Module):
    """Decodes only the likely anchors of one image, which suits a CPU. It fuses the network in place."""

    def __init__(self, network: DetectionNetwork) -> None:
        super().__init__()
        self.network = network.fuse()
        self.box_branches = nn.ModuleList(SparseBoxBranch(branch) for branch in network.head.cv2)
        self.requires_grad_(False).eval()

    def forward(self, pixels: Tensor, min_logit: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Find the N anchors whose best class logit is at least `min_logit`, in (1, H, W, 3) uint8 RGB.

        Returns:
            Each anchor's centre in pixels, (N, 2) integers; its distances in pixels to the left, top, right and
            bottom of its box, (N, 4); and its class logits, (N, classes). The caller adds the first two in float32.
        """
        centres, distances, logits = [], [], []
        for level, features in enumerate(self.network.features(to_input(pixels))):
            scores = self.network.head.cv3[level](features).float()
            chosen = scores.amax(1, keepdim=True) >= min_logit
            cells, level_centres, level_distances = self.decode(level, features, chosen)
            centres.append(level_centres)
            distances.append(level_distances)
            logits.append(scores.flatten(2)[0].index_select(1, cells).transpose(0, 1))
        return torch.cat(centres), torch.cat(distances), torch.cat(logits)

    def decode(self, level: int, features: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Flat indices, centres and distances of the cells that a (1, 1, H, W) mask chooses on one level."""
        stride, bins = self.network.strides[level], self.network.head.reg_max
        cells = chosen.flatten().nonzero()[:, 0]
        sides = self.box_branches[level](features, chosen, cells)
        return cells, _centres(cells, features.shape[3], stride), _distances(sides, bins, stride)
