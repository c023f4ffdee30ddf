"""The figures that no confidence threshold changes, as plain data for ``metrics.json``."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weatherviz.data.dataset import Sample
from weatherviz.evaluation.matching import SIZES, THRESHOLDS, Labels, Predictions
from weatherviz.evaluation.precision import average_precision, interval, label_counts, mean, resample

MAX_SLICE_VALUES = 50
MIN_IMAGES_FOR_INTERVAL = 20
"""With fewer, a bootstrap's interval is too narrow to trust."""


def number(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)


def find_slices(samples: Sequence[Sample]) -> tuple[dict[tuple[str, str], NDArray[np.bool_]], list[str]]:
    """The images of each column and value of the metadata, after those of the whole split; and notes."""
    slices, notes = {("", "all images"): np.ones(len(samples), bool)}, []
    for column in dict.fromkeys(column for sample in samples for column in sample.metadata):
        values = np.array([sample.metadata.get(column, "(none)") for sample in samples])
        distinct = np.unique(values).tolist()
        if len(distinct) > MAX_SLICE_VALUES:
            notes.append(
                f"No slices by {column}: it has {len(distinct):,} values, and the limit is {MAX_SLICE_VALUES}."
            )
        elif len(distinct) > 1:
            slices |= {(column, value): values == value for value in distinct}
    return slices, notes


def accuracy(
    predictions: Predictions, labels: Labels, names: Sequence[str], images: NDArray[np.bool_]
) -> dict[str, Any]:
    """mAP, and AP by class and by object size."""
    own, weights, tables = predictions[images[predictions.image]], images[:, None].astype(np.float32), []
    for size in range(len(SIZES)):
        counts = label_counts(labels, len(names), weights, size)
        tables.append(np.hstack([average_precision(own, counts, weights, t, size) for t in range(THRESHOLDS)]))

    def both(table: np.ndarray) -> dict[str, float | None]:
        return {"ap50": number(mean(table[..., 0], None)), "ap50_95": number(mean(table, None))}

    return {f"m{key}": value for key, value in both(tables[0]).items()} | {
        "classes": {name: both(row) for name, row in zip(names, tables[0], strict=True)},
        "sizes": {name: both(table) for name, table in zip(SIZES, tables, strict=True) if name != "all"},
    }


class Bootstrap:
    """Scores on resamples of some images. The draws are fixed, so the scores of any two models are paired."""

    def __init__(self, labels: Labels, names: Sequence[str], images: NDArray[np.bool_]) -> None:
        self.has_enough_images = images.sum() >= MIN_IMAGES_FOR_INTERVAL
        self._labels, self._classes, self._images = labels, len(names), images

    @cached_property
    def _counts_and_weights(self) -> tuple[np.ndarray, NDArray[np.float32]]:
        weights = resample(self._images)
        return label_counts(self._labels, self._classes, weights), weights

    def average_precision(self, predictions: Predictions, thresholds: int = 1) -> np.ndarray:
        """(IoU thresholds, classes, resamples), from IoU 0.5 upwards."""
        own = predictions[self._images[predictions.image]]
        return np.array([average_precision(own, *self._counts_and_weights, t) for t in range(thresholds)])

    def map50(self, predictions: Predictions) -> np.ndarray:
        return mean(self.average_precision(predictions)[0])


def gain_intervals(
    models: Mapping[str, Predictions], baseline: str, labels: Labels, names: Sequence[str], images: NDArray[np.bool_]
) -> dict[str, dict[str, Any]]:
    """For each other model, 95% intervals on its difference from the baseline, by a paired bootstrap over images.

    They cover mAP50 and each class's AP50 and, on the whole split, mAP50-95.
    """
    if len(models) < 2 or not (bootstrap := Bootstrap(labels, names, images)).has_enough_images:
        return {}
    thresholds = THRESHOLDS if (whole := images.all()) else 1
    base, intervals = bootstrap.average_precision(models[baseline], thresholds), {}
    for model in (model for model in models if model != baseline):
        gain = bootstrap.average_precision(models[model], thresholds) - base
        intervals[model] = {
            "map50": interval(mean(gain[0])),
            "map50_95": interval(mean(gain.mean(0))) if whole else None,
            "classes": {name: interval(row) for name, row in zip(names, gain[0], strict=True)},
        }
    return intervals
