"""One picture to look at, reduced to what the page and the drawings need."""

import importlib.util
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from weatherviz.data.images import GREY, INPUT_SIDE, REDUCED_SIDE, ImageInput, Pixels, fit, read_reduced, resize, shrink
from weatherviz.data.weather import combine


@dataclass(frozen=True, eq=False)
class Photo:
    """`seen` holds the very pixels that a network makes of the original; `shown` is larger, for people."""

    key: str
    name: str
    size_wh: tuple[int, int]
    seen: Pixels
    shown: Pixels

    @classmethod
    def open(cls, image: ImageInput, name: str, shown_side: int = REDUCED_SIDE) -> "Photo":
        pixels, size_wh = read_reduced(image, shown_side, name)
        return cls(uuid.uuid4().hex, name, size_wh, shrink(pixels, INPUT_SIDE), shrink(pixels, shown_side))

    def degraded(self, weather: Mapping[str, float], *, aerial: bool = False, frame: int = 0) -> "Photo":
        """The photo in some weather, or itself if there is none."""
        if not any(weather.values()):
            return self
        shown = combine(self.shown, weather, aerial=aerial, frame=frame)
        return replace(self, key=uuid.uuid4().hex, seen=shrink(shown, INPUT_SIDE), shown=shown)

    def window(self, size: int, xyxy: np.ndarray) -> tuple["Photo", np.ndarray]:
        """What a network sees around a box when the photo has this long side, and the box in it."""
        scaled = resize(self.shown, fit(self.size_wh, min(size, max(INPUT_SIDE, *self.shown.shape))))
        scaled_wh = np.array(scaled.shape[1::-1])
        box = xyxy * np.tile(scaled_wh / self.seen_wh, 2)
        window_wh = np.minimum(scaled_wh, INPUT_SIDE) if size > INPUT_SIDE else np.array(fit(self.size_wh, INPUT_SIDE))
        slack = scaled_wh - window_wh
        corner = (
            ((box[:2] + box[2:] - window_wh) / 2).clip(np.minimum(slack // 2, 0), np.maximum(slack, slack // 2)).round()
        )
        pixels = cv2.warpAffine(scaled, np.c_[np.eye(2), -corner], window_wh.tolist(), borderValue=GREY)
        return Photo.open(pixels, f"{self.name} at {size} px"), box - np.tile(corner, 2)

    @property
    def seen_wh(self) -> tuple[int, int]:
        return self.seen.shape[1], self.seen.shape[0]

    @property
    def scale_xy(self) -> tuple[float, float]:
        """From pixels of `seen` to pixels of the original."""
        return self.size_wh[0] / self.seen_wh[0], self.size_wh[1] / self.seen_wh[1]


def street_photo() -> Path:
    """The photo inside the Ultralytics package, found without the seconds that importing it takes."""
    spec = importlib.util.find_spec("ultralytics")
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent / "assets" / "bus.jpg"
