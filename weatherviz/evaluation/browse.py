"""Finding the images behind a figure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from weatherviz.evaluation.outcomes import Outcomes


@dataclass(frozen=True)
class Query:
    """A class, or one cell of one model's confusion matrix as (model's position, true class, predicted class)."""

    class_id: int | None = None
    cell: tuple[int, int, int] | None = None

    def concerns(self, outcomes: Outcomes) -> NDArray[np.bool_]:
        """The rows to draw, for every model."""
        classes = [index for index in (self.cell[1:] if self.cell else [self.class_id]) if index != outcomes.classes]
        if None in classes:
            return np.ones(len(outcomes.image), bool)
        return np.isin(outcomes.true_class, classes) | np.isin(outcomes.predicted_class, classes)  # type: ignore[arg-type]


def rank_images(models: Sequence[Outcomes], query: Query, label_images: NDArray[np.int32], images: int) -> list[int]:
    """The images that a query concerns: first those on which the models differ most, then those with most errors.

    The difference is the number of objects that some models hit and others do not, plus the spread in false alarms.
    """
    hits, alarms, errors, shown = np.zeros(len(label_images), int), [], np.zeros(images, int), np.zeros(images, bool)
    for own in models:
        rows, right = query.concerns(own), own.true_class == own.predicted_class
        hits[own.label[rows & right]] += 1
        alarms.append(np.bincount(own.image[rows & ~right & (own.prediction >= 0)], minlength=images))
        errors += np.bincount(own.image[rows & ~right], minlength=images)
        shown[own.image[rows]] = True
    if query.cell:
        position, true_class, predicted_class = query.cell
        own = models[position]
        in_cell = (own.true_class == true_class) & (own.predicted_class == predicted_class)
        shown = np.bincount(own.image[in_cell], minlength=images) > 0
    disputed = np.bincount(label_images[(hits > 0) & (hits < len(models))], minlength=images)
    order = np.lexsort((-errors, -(disputed + np.ptp(alarms, axis=0))))
    return order[shown[order]].tolist()
