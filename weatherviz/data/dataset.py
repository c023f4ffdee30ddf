"""A labelled data set, whatever format it came in."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Sample:
    """One image and its labels. Boxes are (N, 4) fractions of the upright image's width and height."""

    path: Path
    xyxy: NDArray[np.float32]
    class_id: NDArray[np.int64]
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Split:
    """The samples of one split, and what was wrong with the rest."""

    dataset: str
    names: tuple[str, ...]
    samples: list[Sample]
    missing_labels: int = 0
    skipped_boxes: int = 0

    def summary(self) -> str:
        boxes = sum(len(sample.class_id) for sample in self.samples)
        empty = sum(not len(sample.class_id) for sample in self.samples)
        return (
            f"{len(self.samples):,} images ({empty:,} with no object), {boxes:,} boxes; left out: "
            f"{self.missing_labels:,} images with no label file, {self.skipped_boxes:,} boxes with no area"
        )
