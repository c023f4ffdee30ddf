"""Deformable spatial attention (DFA-YOLO, Eq. 1 and 2)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from ultralytics.nn.modules import Conv

from weatherviz.nets.layers import ChannelNorm, depthwise

TAPS = 7


def sample_rows(values: Tensor, offsets: Tensor) -> Tensor:
    """Sum K linearly interpolated taps along each row; outside the row, values are zero.

    Tap k of column j reads column ``j + k - (K - 1) / 2 + offsets[..., j, k]``.

    Args:
        values: (B, H, W, C).
        offsets: (B, H, W, K), in columns; K is odd.

    Returns:
        (B, H, W, C).
    """
    batch, height, width, channels = values.shape
    taps = offsets.shape[-1]
    # Whole columns stay integers, which bf16 could not count. The + 1 skips the zero that pads each row.
    columns, steps = (torch.arange(n, device=values.device, dtype=torch.int32) for n in (width, taps))
    whole = offsets.detach().floor()
    fraction = (offsets - whole).float()
    left = whole.int() + (columns[:, None] + steps - (taps - 1) // 2 + 1)
    index = torch.cat([left, left + 1], -1).clamp(0, width + 1)
    weight = torch.cat([1 - fraction, fraction], -1)
    padded = F.pad(values, (0, 0, 1, 1))

    if torch.is_grad_enabled():
        # A sampling matrix per row has by far the cheaper backward pass, but grows with the width squared.
        matrix = weight.new_zeros(batch, height, width, width + 2).scatter_add_(-1, index.long(), weight)
        return matrix.to(padded.dtype) @ padded
    row_start = torch.arange(batch * height, device=values.device, dtype=torch.int32) * (width + 2)
    bags = (index + row_start.view(batch, height, 1, 1)).reshape(-1, 2 * taps)
    weight = weight.reshape(-1, 2 * taps).to(padded.dtype)
    summed = F.embedding_bag(bags, padded.reshape(-1, channels), per_sample_weights=weight, mode="sum")
    return summed.view(batch, height, width, channels)


def _offset_branch(channels: int, kernel_hw: tuple[int, int]) -> nn.Sequential:
    last = nn.Conv2d(channels, TAPS, 1)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(depthwise(channels, kernel_hw), ChannelNorm(channels), nn.GELU(), last)


class DSA(nn.Module):
    """Gates a map with values gathered along deformed horizontal, then vertical strips."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.expand = nn.Conv2d(channels, channels, 1)
        self.local = depthwise(channels, (5, 5))
        self.value = nn.Conv2d(channels, channels, 1)
        self.offsets_x = _offset_branch(channels, (1, 5))
        self.offsets_y = _offset_branch(channels, (5, 1))
        self.attention = nn.Conv2d(channels, channels, 1)
        self.project = nn.Conv2d(channels, channels, 1)
        self.norm = nn.BatchNorm2d(channels)
        nn.init.xavier_uniform_(self.value.weight)
        nn.init.zeros_(self.value.get_parameter("bias"))
        nn.init.constant_(self.norm.weight, 0.1)

    def forward(self, x: Tensor) -> Tensor:
        u = F.gelu(self.expand(x))
        t = self.local(u)
        rows = sample_rows(self.value(t).permute(0, 2, 3, 1), self.offsets_x(t).permute(0, 2, 3, 1))
        columns = sample_rows(rows.transpose(1, 2), self.offsets_y(t).permute(0, 3, 2, 1))
        gathered = columns.transpose(1, 2).contiguous().permute(0, 3, 1, 2) / TAPS**2
        return x + self.norm(self.project(u * self.attention(gathered)))


class DSABottleneck(nn.Module):
    """YOLO11's bottleneck with DSA in place of its second convolution."""

    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.conv = Conv(channels, hidden, 3)
        self.restore = Conv(hidden, channels, 1) if hidden != channels else nn.Identity()
        self.dsa = DSA(channels)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.dsa(self.restore(self.conv(x)))
