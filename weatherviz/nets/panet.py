"""YOLO11's own neck, with room for DFA-YOLO's HMFM."""

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import C3k2, Conv

from weatherviz.nets.hmfm import HMFM


class PANet(nn.Module):
    """Top-down, then bottom-up fusion (layers 11 to 22), giving maps at P3, P4 and P5."""

    strides = (8, 16, 32)

    def __init__(self, width: int, *, hmfm: bool) -> None:
        super().__init__()
        c3, c4, c5 = self.channels = (4 * width, 8 * width, 16 * width)

        def fusion(channels_in: int, channels_out: int) -> nn.Sequential:
            return nn.Sequential(C3k2(channels_in, channels_out), *([HMFM(channels_out)] if hmfm else []))

        self.up = nn.Upsample(scale_factor=2)
        self.top_down4 = fusion(c5 + 8 * width, c4)
        self.out3 = fusion(c4 + 8 * width, c3)
        self.down3 = Conv(c3, c3, 3, 2)
        self.out4 = fusion(c3 + c4, c4)
        self.down4 = Conv(c4, c4, 3, 2)
        self.out5 = C3k2(c4 + c5, c5, c3k=True)

    def last_blocks(self) -> list[nn.Module]:
        return [self.out3, self.out4, self.out5]

    def forward(self, b2: Tensor, b3: Tensor, b4: Tensor, b5: Tensor) -> list[Tensor]:
        middle = self.top_down4(torch.cat([self.up(b5), b4], 1))
        p3 = self.out3(torch.cat([self.up(middle), b3], 1))
        p4 = self.out4(torch.cat([self.down3(p3), middle], 1))
        p5 = self.out5(torch.cat([self.down4(p4), b5], 1))
        return [p3, p4, p5]
