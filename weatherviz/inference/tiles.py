"""Detecting in overlapping tiles of a large photo, so that small objects stay large enough to find."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from weatherviz.data.images import INPUT_SIDE, Pixels, shrink
from weatherviz.inference.detections import Detections

OVERLAP = 96
EDGE = 2


def starts(length: int) -> list[int]:
    """Where the fewest tiles begin that cover a side and share at least `OVERLAP` pixels."""
    count = max(math.ceil((length - OVERLAP) / (INPUT_SIDE - OVERLAP)), 1)
    return np.linspace(0, max(length - INPUT_SIDE, 0), count).round().astype(int).tolist()


def in_tiles(find: Callable[[Pixels], Detections], pixels: Pixels, side: int) -> Detections:
    """What `find` gives on tiles of the photo at a long side of at most `side`, in the photo's pixels.

    A box that a tile's edge cuts is dropped. Its object is whole in another tile, or else so large that the pass over
    the whole photo finds it.
    """
    whole, scaled = find(pixels), shrink(pixels, side)
    height, width = scaled.shape[:2]
    if max(height, width) <= INPUT_SIDE:
        return whole
    sizes = (width, height), pixels.shape[1::-1]
    xyxy = whole.resized(*sizes[::-1]).xyxy
    parts = [whole[(xyxy[:, 2:] - xyxy[:, :2]).max(1) >= 0.75 * OVERLAP]]
    for top, left in itertools.product(starts(height), starts(width)):
        found = find(scaled[top : top + INPUT_SIDE, left : left + INPUT_SIDE])
        inner = np.array([left > 0, top > 0, left + INPUT_SIDE < width, top + INPUT_SIDE < height])
        found = found[~(inner & (np.abs(found.xyxy - (0, 0, INPUT_SIDE, INPUT_SIDE)) < EDGE)).any(1)]
        parts.append(replace(found, xyxy=found.xyxy + (left, top) * 2).resized(*sizes))
    return Detections(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(whole)))
