"""COCO's average precision from match flags, for any weighting of the images: a slice, or a bootstrap resample."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from weatherviz.evaluation.matching import Labels, Predictions

RECALLS = np.linspace(0, 1, 101)
RESAMPLES = 1000
_CELLS_AT_ONCE = 500_000
"""Resamples are taken in blocks of this many hits x resamples, which stay in the processor's cache."""


def resample(images: NDArray[np.bool_]) -> NDArray[np.float32]:
    """(images, resamples): how often each image is drawn. The draws are fixed, which pairs them between models."""
    count = int(images.sum())
    weights = np.zeros((len(images), RESAMPLES), np.float32)
    weights[images] = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES).T
    return weights


def by_class(predictions: Predictions, classes: int) -> list[Predictions]:
    ends = np.searchsorted(predictions.class_id, np.arange(classes + 1))
    return [predictions[ends[index] : ends[index + 1]] for index in range(classes)]


def label_counts(labels: Labels, classes: int, weights: NDArray[np.float32], size: int = 0) -> NDArray[np.int64]:
    """(classes, weightings)."""
    own = labels.counted[:, size]
    cells = (labels.class_id[own], labels.image[own])
    return (csr_array((np.ones(own.sum(), np.float32), cells), (classes, len(weights))) @ weights).astype(np.int64)


def precision_at_recalls(
    own: Predictions, labels: NDArray[np.int64], weights: NDArray[np.float32], threshold: int = 0, size: int = 0
) -> NDArray[np.float64]:
    """The best precision at or past each of `RECALLS`, as (weightings, 101); NaN where there are no labels.

    Args:
        own: One class's predictions.
        labels: That class's number of labels under each weighting.
        weights: (images, weightings), whole numbers.
    """
    hits = np.flatnonzero(own.hit[:, size] >> threshold & 1)
    result = np.zeros((len(labels), len(RECALLS)))
    if len(hits):
        # Precision peaks only at hits. Row k of this matrix holds the images of the predictions since hit k - 1.
        counted = (~own.ignored[: hits[-1] + 1, size] >> threshold & 1).astype(np.float32)
        since = csr_array((counted, own.image[: len(counted)], np.r_[0, hits + 1]), (len(hits), len(weights)))
        step = max(_CELLS_AT_ONCE // len(hits), 8)
        for block in (slice(first, first + step) for first in range(0, len(labels), step)):
            part = np.ascontiguousarray(weights[:, block])
            right = part[own.image[hits]].T.astype(np.int32, order="C").cumsum(1, dtype=np.int32)
            taken = (since @ part).T.astype(np.int32, order="C").cumsum(1, dtype=np.int32)
            result[block] = _envelope(right, right / np.maximum(taken, 1), labels[block])
    result[labels == 0] = np.nan
    return result


def hits_needed(labels: NDArray[np.int64]) -> NDArray[np.int64]:
    """(weightings, 101): the fewest hits whose recall reaches each of `RECALLS`, rounding as pycocotools does."""
    total = np.maximum(labels, 1)[:, None]
    about = (RECALLS * total).round().astype(np.int64)
    return about + (about / total < RECALLS)


def _envelope(right: NDArray[np.int32], precision: NDArray[np.float64], labels: NDArray[np.int64]) -> np.ndarray:
    """Rows are laid end to end, each lifted above the one before, so that one search serves them all."""
    rows, length = right.shape
    lift = np.arange(rows, dtype=np.int32)[:, None] * np.int32(labels.max() + 2)
    starts = np.searchsorted((right + lift).ravel(), (hits_needed(labels) + lift).astype(np.int32).ravel())
    peaks = np.maximum.reduceat(np.append(precision, 0), starts).reshape(rows, -1)
    peaks[starts.reshape(rows, -1) >= (np.arange(rows)[:, None] + 1) * length] = 0
    return np.maximum.accumulate(peaks[:, ::-1], 1)[:, ::-1]


def average_precision(
    predictions: Predictions, labels: NDArray[np.int64], weights: NDArray[np.float32], threshold: int = 0, size: int = 0
) -> NDArray[np.float64]:
    """(classes, weightings), given `label_counts` for the same weights and size."""
    classes = zip(by_class(predictions, len(labels)), labels, strict=True)
    return np.array([precision_at_recalls(own, count, weights, threshold, size).mean(1) for own, count in classes])


def mean(values: np.ndarray, axis: int | None = 0) -> np.ndarray:
    """The mean over the classes that have labels."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmean(values, axis)


def interval(resampled: NDArray[np.floating]) -> list[float] | None:
    """The middle 95%."""
    known = resampled[~np.isnan(resampled)]
    return np.quantile(known, [0.025, 0.975]).tolist() if len(known) else None
