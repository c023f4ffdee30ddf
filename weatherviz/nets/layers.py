"""Small layers that several blocks share."""

from torch import Tensor, nn


def depthwise(channels: int, kernel_hw: tuple[int, int], *, bias: bool = True) -> nn.Conv2d:
    """A depthwise convolution that keeps the map's size."""
    padding = (kernel_hw[0] // 2, kernel_hw[1] // 2)
    return nn.Conv2d(channels, channels, kernel_hw, padding=padding, groups=channels, bias=bias)


class ChannelNorm(nn.LayerNorm):
    """LayerNorm over the channels of a (B, C, H, W) map."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, eps=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
