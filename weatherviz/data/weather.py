"""Synthetic weather. Lengths are in pixels of an image whose long side is 640, so any resolution looks alike."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import cv2
import numpy as np

from weatherviz.data.images import INPUT_SIDE, ImageInput, Pixels, fit, read_image
from weatherviz.errors import InputError

MAX_SEVERITY = 5
HORIZON = 0.42
GAMMA = 2.2
FULL_WELL = 4000
"""Electrons in a white pixel of the simulated sensor."""

_LINEAR = ((np.arange(256) / 255) ** GAMMA).astype(np.float32)
_NORMAL = np.array([NormalDist().inv_cdf((level + 0.5) / 256) for level in range(256)], np.float32)


@dataclass(frozen=True)
class _Scene:
    """An image with what is fixed by the seed. Random draws never depend on the severity or the resolution."""

    pixels: Pixels
    rng: np.random.Generator
    aerial: bool

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def grid_wh(self) -> tuple[int, int]:
        return fit(self.size_wh, INPUT_SIDE)

    @property
    def zoom(self) -> float:
        return max(self.size_wh) / INPUT_SIDE

    def stretch(self, field: np.ndarray, enlarging: int = cv2.INTER_LINEAR) -> np.ndarray:
        method = enlarging if field.shape[1] < self.size_wh[0] else cv2.INTER_AREA
        return field if field.shape[1::-1] == self.size_wh else cv2.resize(field, self.size_wh, interpolation=method)

    def grain(self) -> np.ndarray:
        """Unit Gaussian noise in each channel. Looking up random bytes is several times faster than drawing floats."""
        width, height = self.grid_wh
        levels = np.frombuffer(self.rng.bytes(height * width * 3), np.uint8).reshape(height, width, 3)
        return self.stretch(cv2.LUT(levels, _NORMAL), cv2.INTER_NEAREST)

    def airlight(self) -> float:
        """The grey of lit air, which is darker in a dark scene."""
        return min(40 + 1.5 * float(np.mean(cv2.mean(self.pixels)[:3])), 210)

    def veil(self, cover: np.ndarray, grey: float) -> Pixels:
        """Blend in a cool grey, by the share that `cover` gives for each place."""
        share = self.stretch(cover.astype(np.float32, copy=False))
        colour = np.broadcast_to(np.array([0.97 * grey, 0.985 * grey, grey], np.uint8), (self.size_wh[0], 3))
        flat = np.repeat(np.ascontiguousarray(colour)[None], self.size_wh[1], 0)
        return cv2.blendLinear(self.pixels, flat, 1 - share, share)

    def transmission(self, density: float) -> np.ndarray:
        """The share of light that crosses the air, on the grid: exp(-density x distance), in soft patches."""
        below = (np.linspace(0, 1, 48, dtype=np.float32)[:, None] - HORIZON).clip(min=0)
        distance = 0.62 if self.aerial else 1 / np.sqrt(1 + (below / 0.16) ** 2)
        coarse = self.rng.standard_normal((4, 6), np.float32)
        patches = 1 + 0.1 * cv2.resize(coarse, (64, 48), interpolation=cv2.INTER_CUBIC).clip(-2.5, 2.5)
        return cv2.resize(np.exp(-density * distance * patches), self.grid_wh)

    def scatter(self, most: int, severity: float) -> np.ndarray:
        """(N, 2) places on the grid. A higher severity keeps those of a lower one and adds more."""
        count = round(most * severity / MAX_SEVERITY * math.prod(self.grid_wh) / INPUT_SIDE**2)
        return self.rng.random((most, 2))[:count] * self.grid_wh


def _fog(scene: _Scene, severity: float) -> Pixels:
    return scene.veil(1 - scene.transmission(0.55 * severity), scene.airlight())


def _rain(scene: _Scene, severity: float) -> Pixels:
    clear = scene.transmission(0.14 * severity)
    slant = scene.rng.uniform(-0.25, 0.25)
    streaks = np.zeros(scene.grid_wh[::-1], np.uint8)
    for most, length, strength in ((4000, 9, 80), (1100, 20, 110), (200, 42, 140)):
        middles = scene.scatter(most, severity)[:, None]
        ends = middles + np.array([[-0.5], [0.5]]) * (slant, 1) * length * (0.4 if scene.aerial else 1)
        cv2.polylines(streaks, list(ends.astype(np.int32)), False, (strength,))
    cover = cv2.GaussianBlur(streaks, (3, 7), 0).astype(np.float32) * (1.3 / 255)
    return scene.veil(1 - clear * (1 - cover), min(scene.airlight() + 25, 215))


def _snow(scene: _Scene, severity: float) -> Pixels:
    clear = scene.transmission(0.17 * severity)
    drift = scene.rng.uniform(-0.6, 0.6)
    flakes = np.zeros(scene.grid_wh[::-1], np.uint8)
    for most, width, length, strength in ((7000, 1, 1, 210), (900, 2, 2, 220), (90, 5, 4, 170)):
        starts = scene.scatter(most, severity)[:, None]
        ends = starts + np.array([[0], [1]]) * (drift, 1) * length
        cv2.polylines(flakes, list(ends.astype(np.int32)), False, (strength,), width)
    cover = cv2.GaussianBlur(flakes, (5, 5), 0.9).astype(np.float32) * (1 / 255)
    return scene.veil(1 - clear * (1 - cover), min(scene.airlight() + 45, 245))


def _smear(scene: _Scene, half_length: float, radius: float, angle: float) -> Pixels:
    """Spread each pixel evenly over all that lies within `radius` of a line through it."""
    half_length, radius = half_length * scene.zoom, radius * scene.zoom
    direction = np.array([math.cos(angle), math.sin(angle)])
    reach = np.ceil(half_length * abs(direction) + radius).astype(int)
    offsets = np.dstack(np.meshgrid(*(np.arange(-side, side + 1) for side in reach)))
    nearest = (offsets @ direction).clip(-half_length, half_length)[..., None] * direction
    kernel = (radius + 1 - np.linalg.norm(offsets - nearest, axis=2)).clip(0, 1)
    return cv2.filter2D(scene.pixels, -1, (kernel / kernel.sum()).astype(np.float32))


def _motion(scene: _Scene, severity: float) -> Pixels:
    return _smear(scene, 2.4 * severity, 0, scene.rng.uniform(-0.08, 0.08))


def _blur(scene: _Scene, severity: float) -> Pixels:
    return _smear(scene, 0, severity, 0)


def _dark(scene: _Scene, severity: float) -> Pixels:
    exposure = 2 ** (-1.2 * severity)
    # The photo has its own noise already, so only what the shorter exposure adds is drawn.
    variance = (1 - exposure) * (_LINEAR * exposure * FULL_WELL + 1.5**2) / FULL_WELL**2
    light: Any = cv2.LUT(scene.pixels, np.sqrt(variance))
    light *= scene.grain()
    light += cv2.LUT(scene.pixels, _LINEAR * np.float32(exposure))
    np.maximum(light, 1e-9, out=light)
    return cv2.convertScaleAbs(cv2.pow(light, 1 / GAMMA), alpha=255)


def _noise(scene: _Scene, severity: float) -> Pixels:
    return cv2.addWeighted(scene.pixels, 1, scene.grain(), 9 * severity, 0, dtype=cv2.CV_8U)


_EFFECTS: dict[str, Callable[[_Scene, float], Pixels]] = {
    "fog": _fog,
    "rain": _rain,
    "snow": _snow,
    "motion": _motion,
    "blur": _blur,
    "dark": _dark,
    "noise": _noise,
}
KINDS = tuple(_EFFECTS)
"""In the order that light meets them: air, movement, lens, sensor."""


def check_severities(severities: Mapping[str, float]) -> None:
    for kind, severity in severities.items():
        if kind not in KINDS:
            raise InputError(f"Unknown kind {kind!r}; choose from {', '.join(KINDS)}.")
        if not 0 <= severity <= MAX_SEVERITY:
            raise InputError(f"Severity must be from 0 to {MAX_SEVERITY}, not {severity}.")


def combine(
    image: ImageInput, severities: Mapping[str, float], seed: int = 0, *, aerial: bool = False, frame: int = 0
) -> Pixels:
    """Apply several kinds, such as ``{"dark": 3, "fog": 2}``, in physical order. See `degrade`.

    Args:
        frame: Its place in a clip. Drops, flakes and noise change from frame to frame; fog and blur stay.
    """
    check_severities(severities)
    pixels = clean = read_image(image)
    for index, (kind, effect) in enumerate(_EFFECTS.items()):
        if severity := float(severities.get(kind, 0)):
            rng = np.random.default_rng([seed, index, 0 if kind in ("fog", "motion") else frame])
            pixels = effect(_Scene(pixels, rng, aerial), severity)
    return clean.copy() if pixels is clean else pixels


def degrade(image: ImageInput, kind: str, severity: float, seed: int = 0, *, aerial: bool = False) -> Pixels:
    """A new RGB array that shows the image in bad conditions.

    Args:
        kind: ``fog``, ``rain``, ``snow``, ``motion``, ``blur``, ``dark`` or ``noise``.
        severity: From 0, which changes nothing, to 5.
        seed: The same seed gives the same patches, drops and noise.
        aerial: Whether the camera looks down, so that all is equally far away.
    """
    return combine(image, {kind: severity}, seed, aerial=aerial)
