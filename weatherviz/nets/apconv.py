"""Pinwheel convolution with learned padding (FGCV-Det's APConv)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from ultralytics.nn.modules import Conv

BASE_PADDING = ((3, 0, 1, 0), (0, 1, 3, 0), (0, 3, 0, 1), (1, 0, 0, 3))
"""Left, right, top and bottom of each branch. Even branches are horizontal, odd ones vertical."""


class LearnedPad(torch.autograd.Function):
    """Zero-pads by whole pixels, and gives the real-valued left and top padding a finite-difference gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, left_top: Tensor, padding: list[int]) -> Tensor:
        ctx.save_for_backward(x)
        ctx.padding = padding
        return F.pad(x, padding)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor | None, None]:
        (x,) = ctx.saved_tensors
        left, right, top, bottom = ctx.padding

        def window(left: int, top: int) -> Tensor:
            return grad[:, :, top : top + x.shape[2], left : left + x.shape[3]]

        here = window(left, top)
        if not ctx.needs_input_grad[1]:
            return here, None, None
        # <grad, X(q + 1) - X(q)> equals x against the difference of two windows of grad, so nothing is padded again.
        along_x = window(left + 1, top) - here if right else here - window(left - 1, top)
        along_y = window(left, top + 1) - here if bottom else here - window(left, top - 1)
        return here, torch.stack([step.mul_(x).sum(dtype=torch.float32) for step in (along_x, along_y)]), None


class APConv(nn.Module):
    """Halves a map with four asymmetrically padded strip convolutions, joined by a 2x2 convolution.

    Each branch learns how its padding is shared between opposite sides. The total stays fixed, so shapes agree.
    """

    base: Tensor
    fixed: list[list[int]] | None = None
    """Set for inference: reading the padding back from a GPU would stall it, and cannot be part of a CUDA graph."""

    def __init__(self, channels_in: int, channels_out: int) -> None:
        super().__init__()
        self.horizontal = Conv(channels_in, channels_out // 4, (1, 3), 2, p=0)
        self.vertical = Conv(channels_in, channels_out // 4, (3, 1), 2, p=0)
        self.join = Conv(channels_out, channels_out, 2, p=0)
        self.padding_change = nn.Parameter(torch.zeros(4, 4))
        self.register_buffer("base", torch.tensor(BASE_PADDING, dtype=torch.float32), persistent=False)

    def _left_top(self) -> Tensor:
        """(4, 2): each branch's left and top padding before rounding."""
        return self.base[:, 0::2] + (self.padding_change[:, 0::2] - self.padding_change[:, 1::2]) / 2

    def _within_total(self, left_top: Tensor) -> Tensor:
        return left_top.clamp(min=0).minimum(self.base[:, 0::2] + self.base[:, 1::2])

    def paddings(self) -> list[list[int]]:
        """Whole pixels of left, right, top and bottom padding for each branch."""
        rounded = self._within_total(self._left_top().detach()).round().int().tolist()
        return [
            [left, base[0] + base[1] - left, top, base[2] + base[3] - top]
            for (left, top), base in zip(rounded, BASE_PADDING, strict=True)
        ]

    @torch.no_grad()
    def constrain(self) -> None:
        """After an update, pull back any padding that has left its range, where it could never act again."""
        excess = self._left_top() - self._within_total(self._left_top())
        self.padding_change[:, 0::2] -= excess
        self.padding_change[:, 1::2] += excess

    def forward(self, x: Tensor) -> Tensor:
        convolutions, paddings = (self.horizontal, self.vertical) * 2, self.fixed or self.paddings()
        branches = [
            conv(LearnedPad.apply(x, left_top, padding) if self.training else F.pad(x, padding))
            for conv, left_top, padding in zip(convolutions, self._left_top(), paddings, strict=True)
        ]
        return self.join(torch.cat(branches, 1))
