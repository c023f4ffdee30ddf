"""Hierarchical multi-scale fusion module (DFA-YOLO, Eq. 3 to 12)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from weatherviz.nets.layers import depthwise

REDUCTION = 16


def _gate(channels: int) -> nn.Sequential:
    hidden = max(channels // REDUCTION, 1)
    return nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1), nn.Sigmoid())


def _strips(channels: int, length: int) -> nn.Sequential:
    return nn.Sequential(depthwise(channels, (1, length)), depthwise(channels, (length, 1)))


class DilatedDepthwise(nn.Conv2d):
    """A dilated 3x3 depthwise convolution that trains as a plain one on the map's interleaved sub-grids.

    On a CPU, torch's own weight gradient for it is several times slower, and wrong in channels-last bf16.
    """

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__(channels, channels, 3, padding=dilation, dilation=dilation, groups=channels)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        (batch, channels, height, width), d = x.shape, self.dilation[0]
        padded = F.pad(x.permute(0, 2, 3, 1), (0, 0, 0, -width % d, 0, -height % d))
        rows, columns = padded.shape[1] // d, padded.shape[2] // d
        grids = padded.reshape(batch, rows, d, columns, d, channels).permute(0, 2, 4, 1, 3, 5).flatten(0, 2)
        y = F.conv2d(grids.permute(0, 3, 1, 2), self.weight, self.bias, padding=1, groups=channels)
        y = y.unflatten(0, (batch, d, d)).permute(0, 4, 1, 5, 2, 3).reshape(padded.shape)
        return y[:, :height, :width].contiguous().permute(0, 3, 1, 2)


class HMFM(nn.Module):
    """Four receptive fields mixed by learned weights, then channel and spatial attention."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.base = nn.Sequential(
            depthwise(channels, (5, 5), bias=False),
            nn.Conv2d(channels, channels, 1, bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(),
        )
        self.small = _strips(channels, 5)
        self.medium = _strips(channels, 9)
        self.large = DilatedDepthwise(channels, 5)
        self.extra_large = DilatedDepthwise(channels, 7)
        self.small_gate = _gate(channels)
        self.medium_gate = _gate(channels)
        self.scale_weights = nn.Sequential(nn.Conv2d(4 * channels, 4, 1), nn.Softmax(1), nn.AdaptiveAvgPool2d(1))
        self.mix = nn.Conv2d(channels, channels, 1)
        self.context = _gate(channels)
        self.spatial_attention = nn.Sequential(nn.Conv2d(3, 1, 7, padding=3, bias=False), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        base = self.base(x)
        small, medium = self.small(base), self.medium(base)
        small, medium = small * self.small_gate(small), medium * self.medium_gate(medium)
        branches = [small, medium, self.large(base), self.extra_large(base)]
        weights = self.scale_weights(torch.cat(branches, 1))
        mixed = base
        for weight, branch in zip(weights.split(1, 1), branches, strict=True):
            mixed = mixed + weight * branch
        y = x + x * self.mix(mixed).sigmoid()
        y = y * (1 + self.context(y.mean((2, 3), keepdim=True)))
        mean = y.mean(1, keepdim=True)
        deviation = ((y - mean).square().mean(1, keepdim=True) + 1e-6).sqrt()
        return x + y * self.spatial_attention(torch.cat([mean, y.amax(1, keepdim=True), deviation], 1))
