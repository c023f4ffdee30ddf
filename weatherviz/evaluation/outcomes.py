"""The figures that depend on a confidence threshold, and the curves over all thresholds. All are at IoU 0.5."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from weatherviz.evaluation.matching import Labels, Predictions
from weatherviz.evaluation.precision import RECALLS, by_class, hits_needed, label_counts, precision_at_recalls

CONFIDENCES = np.linspace(0, 1, 101).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One row for each hit, confusion of classes, false alarm and miss. The last class id is the background.

    `prediction` and `label` are row numbers, or -1.
    """

    classes: int
    image: NDArray[np.int32]
    true_class: NDArray[np.integer]
    predicted_class: NDArray[np.integer]
    prediction: NDArray[np.integer]
    label: NDArray[np.integer]

    def matrix(self) -> NDArray[np.int64]:
        """Counts, with a row for each true class and a column for each predicted one."""
        side = self.classes + 1
        return np.bincount(self.true_class.astype(int) * side + self.predicted_class, minlength=side**2).reshape(
            side, -1
        )

    def rates(self) -> NDArray[np.float64]:
        """(3, classes): precision, recall and F1."""
        matrix = self.matrix()
        return _rates(matrix.diagonal()[:-1], matrix.sum(0)[:-1], matrix.sum(1)[:-1])


def _rates(hits: np.ndarray, predictions: np.ndarray, labels: np.ndarray) -> NDArray[np.float64]:
    """A class without labels is NaN throughout; one without predictions has a precision of 0."""
    total = np.where(labels > 0, labels, np.nan)
    return np.array([hits / np.maximum(predictions, 1) + 0 * total, hits / total, 2 * hits / (predictions + total)])


def outcomes(
    predictions: Predictions, labels: Labels, classes: int, images: NDArray[np.bool_], conf: float
) -> Outcomes:
    """A false alarm on a missed object of another class is one confusion, so the matrix agrees with the rates."""
    rows = np.flatnonzero(predictions.score >= np.float32(conf))
    rows = rows[images[predictions.image[rows]] & (predictions.ignored[rows, 0] & 1 == 0)]
    rows = rows[np.lexsort((-predictions.score[rows], ~predictions.hit[rows, 0] & 1))]
    # Hits come first, then the rest by score; each label goes to the first that points at it.
    label = np.full(len(rows), -1)
    claimed, first = np.unique(predictions.label[rows], return_index=True)
    label[first] = claimed
    missed = np.setdiff1d(np.flatnonzero(labels.counted[:, 0] & images[labels.image]), claimed, assume_unique=True)
    label = np.r_[label, missed]
    return Outcomes(
        classes,
        np.r_[predictions.image[rows], labels.image[missed]],
        np.append(labels.class_id, classes)[label],
        np.r_[predictions.class_id[rows], np.full(len(missed), classes)],
        np.r_[rows, np.full(len(missed), -1)],
        label,
    )


@dataclass(frozen=True, eq=False)
class Curves:
    """Each array has a row for each class.

    Attributes:
        precision: COCO's interpolated precision at each of `RECALLS`. Its mean is the AP50.
        threshold: The confidence at which each of `RECALLS` is reached; NaN if it never is.
        rates: (classes, 3, 101): precision, recall and F1 at each of `CONFIDENCES`.
    """

    precision: NDArray[np.float64]
    threshold: NDArray[np.float64]
    rates: NDArray[np.float64]


def curves(predictions: Predictions, labels: Labels, classes: int, images: NDArray[np.bool_]) -> Curves:
    weights = images[:, None].astype(np.float32)
    precision, threshold, rates = [], [], []
    for own, count in zip(by_class(predictions, classes), label_counts(labels, classes, weights), strict=True):
        counted = images[own.image] & (own.ignored[:, 0] & 1 == 0)
        scores, hit_scores = own.score[counted], own.score[counted & (own.hit[:, 0] & 1 == 1)]
        precision.append(precision_at_recalls(own, count, weights)[0])
        needed = hits_needed(count)[0].clip(1, len(hit_scores) + 1)
        threshold.append(np.append(hit_scores, np.nan)[needed - 1])
        above = (np.searchsorted(-values, -CONFIDENCES, "right") for values in (hit_scores, scores))
        rates.append(_rates(*above, np.broadcast_to(count, RECALLS.shape)))  # type: ignore[call-arg]
    return Curves(np.array(precision), np.array(threshold), np.array(rates))
