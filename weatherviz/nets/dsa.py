"""Deformable spatial attention (DFA-YOLO, Eq. 1 and 2)."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from ultralytics.nn.modules import Conv

from weatherviz.nets.layers import ChannelNorm, depthwise

TAPS = 7


def sample_strips(values: Tensor, offsets: Tensor, *, vertical: bool = False) -> Tensor:
    """Sum K linearly interpolated taps along each row or, if `vertical`, each column. Outside the map, values are zero.

    Tap k of place j reads place ``j + k - (K - 1) / 2 + offset``.

    Args:
        values: (B, H, W, C).
        offsets: (B, H, W, K), in cells; K is odd.

    Returns:
        (B, H, W, C).
    """
    if vertical and torch.is_grad_enabled():
        return sample_strips(values.transpose(1, 2), offsets.transpose(1, 2)).transpose(1, 2).contiguous()
    (batch, height, width, channels), taps = values.shape, offsets.shape[-1]
    length, step = (height, width) if vertical else (width, 1)
    # Whole cells stay integers, which bf16 could not count.
    count = partial(torch.arange, device=values.device, dtype=torch.int32)
    place = count(length)[:, None, None] if vertical else count(length)[:, None]
    whole = offsets.detach().floor()
    fraction = (offsets - whole).float()
    before = whole.int() + (place + count(taps) - (taps - 1) // 2)
    wanted = torch.cat([before, before + 1], -1)
    index = wanted.clamp(0, length - 1)
    weight = torch.cat([1 - fraction, fraction], -1) * (index == wanted).float()
    weight = weight.to(values.dtype)

    if torch.is_grad_enabled():
        # A sampling matrix per row has by far the cheaper backward pass, but grows with the width squared.
        return values.new_zeros(batch, height, width, width).scatter_add_(-1, index.long(), weight) @ values
    first = count(batch * height * width).view(batch, height, width, 1) - place * step
    bags, weight = (first + index * step).reshape(-1, 2 * taps), weight.reshape(-1, 2 * taps)
    summed = F.embedding_bag(bags, values.reshape(-1, channels), per_sample_weights=weight, mode="sum")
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
        values, along_x, along_y = (
            part(t).permute(0, 2, 3, 1) for part in (self.value, self.offsets_x, self.offsets_y)
        )
        gathered = sample_strips(sample_strips(values, along_x), along_y, vertical=True).permute(0, 3, 1, 2) / TAPS**2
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
