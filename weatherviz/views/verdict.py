"""Saying in words whether a difference is real."""

from collections.abc import Sequence

from weatherviz.evaluation.summary import MIN_IMAGES_FOR_INTERVAL
from weatherviz.views.html import signed


def within_noise(bounds: Sequence[float]) -> bool:
    return bounds[0] <= 0 <= bounds[1]


def verdict(title: str, baseline: str, gain: float, bounds: Sequence[float] | None, measure: str = "mAP50") -> str:
    if bounds is None:
        reason = f"it takes {MIN_IMAGES_FOR_INTERVAL} images to tell a difference from noise"
        return f"{title} differs from {baseline} by {signed(gain)} points of {measure}, but {reason}."
    size = f"{signed(gain)} points of {measure} (95% interval {signed(bounds[0])} to {signed(bounds[1])})"
    if within_noise(bounds):
        return f"{title} does not clearly beat {baseline}: {size} is within noise."
    return f"{title} {'beats' if bounds[0] > 0 else 'is worse than'} {baseline}: {size}."
