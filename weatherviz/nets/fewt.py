"""Wavelet downsampling (FGCV-Det's FEWT)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from ultralytics.nn.modules import Conv


class HaarBands(nn.Module):
    """(B, C, H, W) to (B, 4C, H/2, W/2): all channels of LL, then of LH, HL and HH. Odd sides are zero-padded."""

    def forward(self, x: Tensor) -> Tensor:
        x = F.pad(x, (0, x.shape[3] % 2, 0, x.shape[2] % 2))
        top, bottom = x[:, :, 0::2], x[:, :, 1::2]
        low, high = bottom + top, bottom - top
        low_left, low_right, high_left, high_right = low[..., 0::2], low[..., 1::2], high[..., 0::2], high[..., 1::2]
        bands = [low_right + low_left, high_right + high_left, low_right - low_left, high_right - high_left]
        return torch.cat(bands, 1) / 2


class FEWT(nn.Module):
    """Halves a map as the sum of a convolution of its Haar bands and an ordinary strided convolution."""

    def __init__(self, channels_in: int, channels_out: int) -> None:
        super().__init__()
        self.bands = HaarBands()
        self.wavelet = Conv(4 * channels_in, channels_out, 1)
        self.strided = Conv(channels_in, channels_out, 3, 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.wavelet(self.bands(x)) + self.strided(x)
