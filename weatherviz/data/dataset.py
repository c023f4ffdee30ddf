"""A labelled data set, whatever format it came in."""

from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from weatherviz.data.folder import Folder


class Role(IntEnum):
    """How a box counts. A prediction that matches any but an `OBJECT` is neither a hit nor a false alarm."""

    OBJECT = 0
    DIFFICULT = 1
    """One object that a detector need not find."""
    CROWD = 2
    """Many objects of one class."""
    REGION = 3
    """An area in which nothing is labelled. Its class id is -1."""


@dataclass(frozen=True, eq=False)
class Sample:
    """One image and its N boxes, in pixels of the upright image. `name` is its path inside the data set."""

    path: Path
    name: str
    size_wh: tuple[int, int]
    xyxy: NDArray[np.float64]
    class_id: NDArray[np.int64]
    role: NDArray[np.uint8]
    area: NDArray[np.float64]
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Split:
    """The labelled images of one split.

    Attributes:
        notes: What was left out, and why, in sentences.
        image_ids: A COCO data set's own id for each sample name; empty for other formats.
        category_ids: Likewise for each class name.
    """

    folder: Folder
    name: str
    format: str
    names: tuple[str, ...]
    samples: list[Sample]
    missing_labels: int
    skipped_rows: int
    notes: list[str]
    image_ids: dict[str, int | str]
    category_ids: dict[str, int | str]

    @property
    def dataset(self) -> str:
        return self.folder.name

    def summary(self) -> str:
        boxes = sum(int((sample.role == Role.OBJECT).sum()) for sample in self.samples)
        ignored = sum(len(sample.role) for sample in self.samples) - boxes
        empty = sum(not (sample.role == Role.OBJECT).any() for sample in self.samples)
        return (
            f"{self.dataset} ({self.format}), split {self.name}: {len(self.samples):,} images, {empty:,} of them "
            f"with no object; {boxes:,} boxes and {ignored:,} to ignore; {self.missing_labels:,} images with no "
            f"label file; {self.skipped_rows:,} skipped rows."
        )
