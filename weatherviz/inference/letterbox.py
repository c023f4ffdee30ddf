"""Between a photo's pixels and the network's."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from weatherviz.data.images import GREY, INPUT_SIDE, Pixels, fit, resize

SHORT_SHARES = (0.6, 0.75, 1)
"""Snug for 16:9, 4:3 and square photos. Each shape is compiled on its own, at about a second and 100 MB."""


@dataclass(frozen=True)
class Letterbox:
    """Scales a photo of `size_wh` to a long `side` and centres it on grey; maps boxes and heatmaps back."""

    size_wh: tuple[int, int]
    stride: int = 32
    side: int = INPUT_SIDE

    @property
    def scaled_wh(self) -> tuple[int, int]:
        return fit(self.size_wh, self.side)

    @property
    def canvas_wh(self) -> tuple[int, int]:
        sides = [math.ceil(share * self.side / self.stride) * self.stride for share in SHORT_SHARES]
        width, height = (next(side for side in sides if side >= scaled) for scaled in self.scaled_wh)
        return width, height

    @property
    def _left_top(self) -> tuple[int, int]:
        return (self.canvas_wh[0] - self.scaled_wh[0]) // 2, (self.canvas_wh[1] - self.scaled_wh[1]) // 2

    def apply(self, pixels: Pixels) -> Pixels:
        left, top = self._left_top
        right, bottom = (np.array(self.canvas_wh) - self.scaled_wh - (left, top)).tolist()
        scaled = resize(pixels, self.scaled_wh)
        return cv2.copyMakeBorder(scaled, top, bottom, left, right, cv2.BORDER_CONSTANT, value=GREY)

    def to_photo(self, xyxy: NDArray[np.floating]) -> NDArray[np.float32]:
        """(N, 4) boxes on the canvas as boxes in the photo, clipped to it."""
        return self.points_to_photo(xyxy.reshape(-1, 2)).clip(0, self.size_wh).reshape(-1, 4).astype(np.float32)

    def points_to_photo(self, xy: NDArray[np.floating]) -> NDArray[np.floating]:
        return (xy - self._left_top) * np.divide(self.size_wh, self.scaled_wh)

    def to_canvas(self, xyxy: NDArray[np.floating]) -> NDArray[np.floating]:
        return xyxy * np.divide(self.scaled_wh * 2, self.size_wh * 2) + self._left_top * 2

    def crop(self, field: NDArray[np.floating]) -> NDArray[np.float32]:
        """A map of any resolution that covers the canvas, as one of `scaled_wh` that covers the photo."""
        (left, top), (width, height) = self._left_top, self.scaled_wh
        return cv2.resize(field, self.canvas_wh)[top : top + height, left : left + width]
