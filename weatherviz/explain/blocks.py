"""Readings from inside DSA, HMFM, FEWT and CWG-FPN."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from weatherviz.inference.letterbox import Letterbox
from weatherviz.nets.cwg import CWGFPN, GRID
from weatherviz.nets.dsa import DSA, TAPS
from weatherviz.nets.fewt import HaarBands
from weatherviz.nets.hmfm import HMFM


@dataclass(frozen=True, eq=False)
class Sampling:
    """The (49, 2) points in the photo that one cell of a DSA gathers, and where they would lie undeformed."""

    stride: int
    points: NDArray[np.floating]
    regular: NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class Attention:
    """An HMFM's spatial attention over the photo, and the weights of its four scales, smallest first."""

    stride: int
    values: NDArray[np.float32]
    scale_weights: list[float]


@dataclass
class Inside:
    """Maps cover the photo at the network's resolution.

    Attributes:
        bands: FEWT's LL, LH, HL and HH, each as the mean magnitude over its channels.
        links: For each input of a CWG-FPN node: source, node, and the mean weight of its channels, which starts at 1.
    """

    samplings: list[Sampling] = field(default_factory=list)
    attentions: list[Attention] = field(default_factory=list)
    bands: list[NDArray[np.float32]] = field(default_factory=list)
    links: list[tuple[str, str, float]] = field(default_factory=list)


def probes(network: nn.Module) -> list[nn.Module]:
    """The modules whose outputs `look_inside` needs."""
    found: list[nn.Module] = []
    for module in network.modules():
        if isinstance(module, DSA):
            found += [module.offsets_x, module.offsets_y]
        elif isinstance(module, HMFM):
            found += [module.spatial_attention, module.scale_weights]
        elif isinstance(module, HaarBands):
            found.append(module)
    return found


def sample_points(offsets_x: np.ndarray, offsets_y: np.ndarray, row: int, column: int) -> NDArray[np.floating]:
    """The (x, y), in cells, that a DSA cell gathers, given (K, H, W) offsets.

    Each vertical tap reads a row of horizontal sums. Between two rows, it blends their offsets as it does their values.
    """
    steps = np.arange(TAPS) - TAPS // 2
    ys = row + steps + offsets_y[:, row, column]
    shifts = np.array([np.interp(ys, np.arange(offsets_x.shape[1]), tap[:, column]) for tap in offsets_x])
    return np.c_[(column + steps[:, None] + shifts).ravel(), np.tile(ys, TAPS)]


def look_inside(
    network: nn.Module, recorded: Mapping[nn.Module, Tensor], letterbox: Letterbox, xyxy: NDArray[np.floating]
) -> Inside:
    def output(module: nn.Module) -> np.ndarray:
        return recorded[module][0].cpu().numpy()

    inside, centre = Inside(), letterbox.to_canvas(xyxy).reshape(2, 2).mean(0)
    for module in network.modules():
        if isinstance(module, DSA):
            along_x, along_y = output(module.offsets_x), output(module.offsets_y)
            stride = letterbox.canvas_wh[0] // along_x.shape[2]
            column, row = (centre // stride).astype(int)
            cells = (sample_points(along_x * scale, along_y * scale, row, column) for scale in (1, 0))
            inside.samplings.append(Sampling(stride, *(letterbox.points_to_photo((c + 0.5) * stride) for c in cells)))
        elif isinstance(module, HMFM):
            values, weights = output(module.spatial_attention)[0], output(module.scale_weights).ravel().tolist()
            inside.attentions.append(
                Attention(letterbox.canvas_wh[0] // values.shape[1], letterbox.crop(values), weights)
            )
        elif isinstance(module, HaarBands) and not inside.bands:
            inside.bands = [letterbox.crop(np.abs(band).mean(0)) for band in np.split(output(module), 4)]
        elif isinstance(module, CWGFPN):
            for name, *sources in GRID:
                weights = module.nodes[name].input_weights()  # type: ignore[operator]
                inside.links += [(source, name, weight) for source, weight in zip(sources, weights, strict=True)]
    return inside
