"""Pinwheel convolution with learned padding (FGCV-Det's APConv)."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from ultralytics.nn.modules import Conv

BASE_PADDING = ((3, 0, 1, 0), (0, 1, 3, 0), (0, 3, 0, 1), (1, 0, 0, 3))
"""Left, right, top and bottom of each branch. Even branches are horizontal, odd ones vertical."""


def _window(x: Tensor, left: Any, top: Any, height: int, width: int) -> Tensor:
    """A window that lies inside the map or around it, where it is zero. Its corner is two integers or two tensors."""
    if isinstance(left, Tensor):
        rows, columns = (
            top + torch.arange(height, device=x.device)[:, None],
            left + torch.arange(width, device=x.device),
        )
        row, column = rows.clamp(0, x.shape[2] - 1), columns.clamp(0, x.shape[3] - 1)
        inside = (row == rows) & (column == columns)
        return (x.permute(0, 2, 3, 1)[:, row, column] * inside[..., None]).permute(0, 3, 1, 2)
    if height > x.shape[2]:
        return F.pad(x, (-left, left + width - x.shape[3], -top, top + height - x.shape[2]))
    return x[:, :, top : top + height, left : left + width]


class LearnedPad(torch.autograd.Function):
    """Zero-pads by whole pixels, and gives the real-valued left and top padding a finite-difference gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, left_top: Tensor, whole: Any, total_xy: tuple[int, int]) -> Tensor:
        ctx.save_for_backward(x)
        ctx.whole, ctx.total_xy = whole, total_xy
        return _window(x, -whole[0], -whole[1], x.shape[2] + total_xy[1], x.shape[3] + total_xy[0])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (x,), left, top = ctx.saved_tensors, ctx.whole[0], ctx.whole[1]

        def window(left: Any, top: Any) -> Tensor:
            return _window(grad, left, top, x.shape[2], x.shape[3])

        # <grad, X(q + 1) - X(q)> equals x against the difference of two windows of grad, so nothing is padded again.
        # At the end of the range, q is one less.
        q_x, q_y = left - left // ctx.total_xy[0], top - top // ctx.total_xy[1]
        steps = window(q_x + 1, top) - window(q_x, top), window(left, q_y + 1) - window(left, q_y)
        return window(left, top), torch.stack([step.mul_(x).sum(dtype=torch.float32) for step in steps]), None, None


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

    def _whole(self) -> Tensor:
        return self._within_total(self._left_top().detach()).round().long()

    def paddings(self) -> list[list[int]]:
        """Whole pixels of left, right, top and bottom padding for each branch."""
        return [
            [left, base[0] + base[1] - left, top, base[2] + base[3] - top]
            for (left, top), base in zip(self._whole().tolist(), BASE_PADDING, strict=True)
        ]

    @torch.no_grad()
    def constrain(self) -> None:
        """After an update, pull back any padding that has left its range, where it could never act again."""
        excess = self._left_top() - self._within_total(self._left_top())
        self.padding_change[:, 0::2] -= excess
        self.padding_change[:, 1::2] += excess

    def _padded(self, x: Tensor) -> Iterator[Tensor]:
        if not self.training:
            return (F.pad(x, padding) for padding in self.fixed or self.paddings())
        # A compiled graph must take the padding as a tensor, or each change would compile it again.
        whole = self._whole() if torch.compiler.is_compiling() else self._whole().tolist()
        return (
            LearnedPad.apply(x, left_top, own, (base[0] + base[1], base[2] + base[3]))
            for left_top, own, base in zip(self._left_top(), whole, BASE_PADDING, strict=True)
        )

    def forward(self, x: Tensor) -> Tensor:
        branches = zip((self.horizontal, self.vertical) * 2, self._padded(x), strict=True)
        return self.join(torch.cat([conv(padded) for conv, padded in branches], 1))
