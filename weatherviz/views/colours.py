"""One colour for each class, model and outcome, wherever it appears."""

import zlib

import cv2
import numpy as np
from numpy.typing import NDArray

from weatherviz.classes import canonical
from weatherviz.data.images import Pixels

# All are light enough to carry black text.
_CLASSES = {
    "person": "#ff8fa3",
    "bicycle": "#c9a7ff",
    "car": "#3ddcff",
    "motorcycle": "#7dff8a",
    "bus": "#ffe14d",
    "truck": "#ffa040",
}
_OTHER_CLASSES = ("#ff9cee", "#a5c4ff", "#d4ff5e", "#5effd6", "#ffc9a8", "#e0e0e0", "#d9b38c", "#9fd8a0")
_MODELS = ("#7c8aa0", "#1f8fe5", "#f07f2a", "#1fae7a", "#c861d6", "#d9b310", "#e5484d", "#14b8c4")

HIT, FALSE_ALARM, MISS, IGNORED, CHOSEN = "#4dff9d", "#ff6b6b", "#ffe14d", "#c8c8c8", "#ffffff"

_INFERNO = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], cv2.COLORMAP_INFERNO)[0, :, ::-1]
HEAT_STOPS = ["#" + bytes(colour).hex() for colour in _INFERNO[::17]]


def class_colour(name: str) -> str:
    kind = canonical(name)
    return _CLASSES.get(kind) or _OTHER_CLASSES[zlib.crc32(kind.encode()) % len(_OTHER_CLASSES)]


def model_colour(position: int) -> str:
    return _MODELS[position % len(_MODELS)]


def heat_colours(values: NDArray[np.floating]) -> Pixels:
    """Values from 0 to 1 in inferno, a perceptually uniform colour map."""
    return _INFERNO.take((values.clip(0, 1) * 255).astype(np.uint8), axis=0)
