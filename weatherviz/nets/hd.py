"""The hidden-state mixer inside FGCV-Det's C3K2-HD, in an EfficientViM block."""

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from weatherviz.nets.layers import ChannelNorm, depthwise

STATES = 32


class HiddenStateMixer(nn.Module):
    """Pools the map into a few hidden states, mixes channels there, and spreads the states back."""

    def __init__(self, channels: int, states: int = STATES) -> None:
        super().__init__()
        self.project = nn.Conv2d(channels, 3 * states, 1, bias=False)
        self.local = depthwise(3 * states, (3, 3), bias=False)
        self.hidden = nn.Linear(channels, 2 * channels, bias=False)
        self.out = nn.Linear(channels, channels, bias=False)
        self.skip = nn.Parameter(torch.ones(1))
        # The mixer is a product of many learned factors. Without this norm its output passes 10,000 in training.
        self.norm = nn.LayerNorm(channels, eps=1e-6)
        nn.init.constant_(self.norm.weight, 0.1)

    def forward(self, x: Tensor) -> Tensor:
        batch, channels, height, width = x.shape
        b, c, step = self.local(self.project(x)).flatten(2).transpose(1, 2).chunk(3, 2)  # each (B, L, N)
        # The paper adds a per-state constant A to the step, which this softmax over positions would cancel.
        pooling = step.float().softmax(1).to(b.dtype) * b
        states = pooling.transpose(1, 2) @ x.flatten(2).transpose(1, 2)  # (B, N, C)
        hidden, gate = self.hidden(states).chunk(2, 2)
        states = self.out(hidden * (gate.sigmoid() + self.skip)) / c.shape[2]
        return self.norm(c @ states).to(x.dtype).view(batch, height, width, channels).permute(0, 3, 1, 2)


class HDBottleneck(nn.Module):
    """A 3x3 convolution, then four steps that each blend into their input by a learned per-channel share."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = Conv(channels, channels, 3)
        self.steps = nn.ModuleList(
            [
                Conv(channels, channels, 3, g=channels, act=False),
                nn.Sequential(ChannelNorm(channels), HiddenStateMixer(channels)),
                Conv(channels, channels, 3, g=channels, act=False),
                nn.Sequential(Conv(channels, 2 * channels, act=nn.ReLU()), Conv(2 * channels, channels, act=False)),
            ]
        )
        self.share_logits = nn.Parameter(torch.full((4, channels), 1e-4))

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv(x)
        shares = self.share_logits.sigmoid().to(y.dtype)[:, :, None, None]
        for index, step in enumerate(self.steps):
            y = y + shares[index] * (step(y) - y)
        return x + y
