"""The necks that FGCV-Det's Table 5 sets against CWG-FPN: PANet with a P2 head, and BiFPN with or without one."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from ultralytics.nn.modules import C3k2, Conv

from weatherviz.nets.layers import shares


class Concat(nn.Module):
    """With `weighted`, each input has one learned weight, rectified and normalised as in BiFPN."""

    def __init__(self, inputs: int, *, weighted: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(inputs)) if weighted else None

    def forward(self, maps: list[Tensor]) -> Tensor:
        if self.weight is not None:
            maps = [own * share for own, share in zip(maps, shares(self.weight), strict=True)]
        return torch.cat(maps, 1)


class Pyramid(nn.Module):
    """One sweep down and one up, at YOLO11's widths. BiFPN weighs its inputs, and adds the backbone's on the way up."""

    def __init__(self, width: int, *, p2: bool, bifpn: bool) -> None:
        super().__init__()
        self._first, self._bifpn = 0 if p2 else 1, bifpn
        self.strides = (4, 8, 16, 32)[self._first :]
        self.channels = widths = tuple(width * stride // 2 for stride in self.strides)
        given = (4 * width, 8 * width, 8 * width, 16 * width)[self._first :]

        def node(inputs: list[int], level: int) -> nn.Sequential:
            block = C3k2(sum(inputs), widths[level], c3k=level == len(widths) - 1)
            return nn.Sequential(Concat(len(inputs), weighted=bifpn), block)

        below = range(len(widths) - 1)
        self.top_down = nn.ModuleList(node([widths[i + 1], given[i]], i) for i in below)
        self.halve = nn.ModuleList(Conv(widths[i], widths[i], 3, 2) for i in below)
        self.bottom_up = nn.ModuleList(
            node([widths[i], widths[i + 1], *[given[i + 1]] * self._skips(i + 1)], i + 1) for i in below
        )

    def _skips(self, level: int) -> bool:
        return self._bifpn and level < len(self.strides) - 1

    def last_blocks(self) -> list[nn.Module]:
        return [node.get_submodule("1") for node in (self.top_down[0], *self.bottom_up)]

    def forward(self, *backbone: Tensor) -> list[Tensor]:
        given = backbone[self._first :]
        maps = list(given)
        for i in reversed(range(len(maps) - 1)):
            maps[i] = self.top_down[i]([F.interpolate(maps[i + 1], scale_factor=2), given[i]])
        for i in range(len(maps) - 1):
            maps[i + 1] = self.bottom_up[i]([self.halve[i](maps[i]), maps[i + 1], *[given[i + 1]] * self._skips(i + 1)])
        return maps
