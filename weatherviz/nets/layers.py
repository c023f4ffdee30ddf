"""Small layers that several blocks share."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def depthwise(channels: int, kernel_hw: tuple[int, int], *, bias: bool = True) -> nn.Conv2d:
    """A depthwise convolution that keeps the map's size."""
    padding = (kernel_hw[0] // 2, kernel_hw[1] // 2)
    return nn.Conv2d(channels, channels, kernel_hw, padding=padding, groups=channels, bias=bias)


def shares(weights: Tensor) -> Tensor:
    """Learned weights, rectified and normalised. They average 1, or BatchNorm's epsilon would swamp the signal."""
    weights = weights.relu()
    return weights / (weights.sum() + 1e-4) * weights.numel()


class ChannelNorm(nn.LayerNorm):
    """LayerNorm over the channels of a (B, C, H, W) map."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, eps=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        if not torch.jit.is_tracing():
            return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        # For OpenVINO, which would spend longer on the two permutations than on these convolutions.
        (channels,) = self.normalized_shape
        mean = torch.full((channels, channels, 1, 1), 1 / channels)
        centred = F.conv2d(x, torch.eye(channels)[..., None, None] - mean)
        normal = centred * (F.conv2d(centred * centred, mean) + self.eps) ** -0.5
        return normal * self.weight[:, None, None] + self.bias[:, None, None]
