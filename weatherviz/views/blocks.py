"""Drawings of what the papers' blocks do at one object."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from markupsafe import Markup

from weatherviz.data.images import GREY, Pixels
from weatherviz.views.colours import heat_colours
from weatherviz.views.html import jpeg_uri, render

if TYPE_CHECKING:
    from weatherviz.explain.blocks import Inside

TILE = 220
BANDS = ("LL: brightness", "LH: horizontal edges", "HL: vertical edges", "HH: diagonal detail")
SCALES = ("small", "medium", "large", "extra-large")


class _Window:
    """A square around some points of the photo, shown as a tile."""

    def __init__(self, xy: np.ndarray, margin: float, least: int = 96, tile: int = TILE) -> None:
        side = max(float(np.ptp(xy, axis=0).max()) * margin, least)
        self._tile, self._zoom, self._corner = tile, tile / side, (xy.min(0) + xy.max(0) - side) / 2

    def place(self, xy: np.ndarray) -> list[list[float]]:
        return ((xy - self._corner) * self._zoom).round(1).tolist()

    def cut(self, pixels: Pixels) -> str:
        transform = np.c_[np.eye(2) * self._zoom, (0.5 - self._corner) * self._zoom - 0.5]
        return jpeg_uri(cv2.warpAffine(pixels, transform, (self._tile, self._tile), borderValue=GREY))

    def tile(self, caption: str, pixels: Pixels, corners: np.ndarray, **more: Any) -> dict[str, Any]:
        return {"caption": caption, "image": self.cut(pixels), "box": self.place(corners)} | more


def thumbnail(pixels: Pixels, xyxy: np.ndarray) -> str:
    return _Window(xyxy.reshape(2, 2), 1.15, least=16, tile=64).cut(pixels)


def blocks_html(seen: Pixels, xyxy: np.ndarray, models: Sequence[tuple[str, "Inside"]]) -> Markup:
    corners = xyxy.reshape(2, 2)
    around, sections = _Window(corners, 2), []
    for title, inside in models:
        samplings = []
        for own in inside.samplings:
            window = _Window(np.r_[corners, own.points, own.regular], 1.15, least=32)
            dots = {"points": window.place(own.points), "regular": window.place(own.regular)}
            samplings.append(window.tile(f"Stride {own.stride}", seen, corners, **dots))
        attentions = [
            around.tile(
                f"Stride {own.stride}: {own.values.min():.2f} to {own.values.max():.2f}",
                cv2.addWeighted(seen, 0.3, heat_colours(_at_size(own.values, seen)), 0.7, 0),
                corners,
                weights=list(zip(SCALES, own.scale_weights, strict=True)),
            )
            for own in inside.attentions
        ]
        bands = [
            around.tile(name, heat_colours(_at_size(band / (np.quantile(band[::4, ::4], 0.995) + 1e-9), seen)), corners)
            for name, band in zip(BANDS, inside.bands, strict=False)
        ]
        sections.append({"title": title, "dsa": samplings, "hmfm": attentions, "fewt": bands, "links": inside.links})
    return render("blocks", sections=sections, tile=TILE)


def _at_size(values: np.ndarray, seen: Pixels) -> np.ndarray:
    return cv2.resize(values.astype(np.float32), (seen.shape[1], seen.shape[0]))
