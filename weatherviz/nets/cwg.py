"""Cross-weighted grid feature pyramid (FGCV-Det's CWG-FPN)."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from ultralytics.nn.modules import C3k2, Conv

from weatherviz.nets.layers import shares

GRID = (
    ("a4", "B5", "B4"),
    ("a3", "a4", "B3"),
    ("a2", "a3", "B2"),
    ("b3", "a2", "a3"),
    ("b4", "b3", "a4"),
    ("c3", "b4", "b3"),
    ("c2", "c3", "a2"),
    ("d3", "c2", "c3"),
    ("d4", "d3", "b4"),
)
"""Each node, its input from the next level, and its input from its own. Digits are levels; B is the backbone."""

OUTPUTS = ("c2", "d3", "d4")


class WeightedConcat(nn.Module):
    """Concatenation with one learned, normalised weight per channel (Eq. 16)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))

    def forward(self, maps: list[Tensor]) -> Tensor:
        joined = torch.cat(maps, 1)
        return joined * shares(self.weight).to(joined.dtype)[:, None, None]


class Node(nn.Module):
    """Brings a neighbouring level to this one's size and fuses the two."""

    def __init__(self, neighbour: int, own: int, channels_out: int, *, upward: bool) -> None:
        super().__init__()
        self.resize = nn.Upsample(scale_factor=2) if upward else Conv(neighbour, neighbour, 3, 2)
        self.concat = WeightedConcat(neighbour + own)
        self.fuse = C3k2(neighbour + own, channels_out)
        self._widths = [neighbour, own]

    def input_weights(self) -> list[float]:
        """The mean learned weight of the neighbour's channels, and of this level's own."""
        return [float(part.mean()) for part in shares(self.concat.weight).detach().split(self._widths)]

    def forward(self, neighbour: Tensor, own: Tensor) -> Tensor:
        maps = [self.resize(neighbour), own]
        if not self.training:
            return self.fuse(self.concat(maps))
        # The same sums, far cheaper to differentiate: weigh the 1x1 kernel that reads the maps, and not the maps.
        kernel = self.fuse.cv1.conv.weight * shares(self.concat.weight)[:, None, None]
        return functional_call(self.fuse, {"cv1.conv.weight": kernel}, torch.cat(maps, 1))


class CWGFPN(nn.Module):
    """Four sweeps over the backbone's levels 2 to 5, giving maps at P2, P3 and P4."""

    strides = (4, 8, 16)

    def __init__(self, width: int) -> None:
        super().__init__()
        channels = {"B2": 4 * width, "B3": 8 * width, "B4": 8 * width, "B5": 16 * width}
        self.nodes = nn.ModuleDict()
        for name, neighbour, own in GRID:
            channels[name] = width * 2 ** (int(name[1]) - 1)
            self.nodes[name] = Node(channels[neighbour], channels[own], channels[name], upward=neighbour[1] > name[1])
        self.channels = tuple(channels[name] for name in OUTPUTS)

    def last_blocks(self) -> list[nn.Module]:
        return [self.nodes[name].get_submodule("fuse") for name in OUTPUTS]

    def forward(self, b2: Tensor, b3: Tensor, b4: Tensor, b5: Tensor) -> list[Tensor]:
        maps = {"B2": b2, "B3": b3, "B4": b4, "B5": b5}
        for name, neighbour, own in GRID:
            maps[name] = self.nodes[name](maps[neighbour], maps[own])
        return [maps[name] for name in OUTPUTS]
