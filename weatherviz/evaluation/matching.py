"""Matching predictions to labels by the COCO protocol, through hotcoco, and keeping the outcome as flags."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import hotcoco
import numpy as np
from numpy.typing import NDArray

from weatherviz.data.dataset import Role, Sample
from weatherviz.inference.detections import MAX_DETECTIONS, Detections

THRESHOLDS = 10
"""IoU 0.50, 0.55, ... 0.95."""

SIZES = {"all": (0, 1e10), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}
ERRORS = {"Cls": "class", "Loc": "location", "Both": "both", "Dupe": "duplicate", "Bkg": "background", "Miss": "miss"}
_BITS = 1 << np.arange(THRESHOLDS)
_IMAGES_AT_ONCE = 500


@dataclass(frozen=True, eq=False)
class Rows:
    """Columns of equal length. `xyxy` is (N, 4), or (N, 0) where boxes are withheld."""

    image: NDArray[np.int32]
    class_id: NDArray[np.int16]
    xyxy: NDArray[np.floating]

    def __getitem__(self, index: Any) -> Self:
        return replace(self, **{field.name: getattr(self, field.name)[index] for field in fields(self)})

    @property
    def xywh(self) -> NDArray[np.float64]:
        xyxy = self.xyxy.astype(np.float64)
        return np.c_[xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]]


@dataclass(frozen=True, eq=False)
class Labels(Rows):
    """In order of image. `counted` is (N, sizes): whether a model has to find it; never, for a box to ignore."""

    counted: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Predictions(Rows):
    """In order of class, then best first.

    Attributes:
        hit: (N, sizes), with a bit for each IoU threshold.
        ignored: Likewise, for a prediction that is neither a hit nor a false alarm.
        label: At IoU 0.5, the label that it hit; else the label of another class that it fits best; else -1.
    """

    score: NDArray[np.float32]
    hit: NDArray[np.uint16]
    ignored: NDArray[np.uint16]
    label: NDArray[np.int32]


def _within_sizes(area: NDArray[np.floating]) -> NDArray[np.bool_]:
    return np.stack([(area >= low) & (area <= high) for low, high in SIZES.values()], 1)


class Matcher:
    """A data set's labels, ready to score any model against.

    Args:
        scored_as: For each class of the data set, its index among the `classes` to score, or -1.

    Attributes:
        crowd, area: For each label, what a COCO evaluator is told. An area of -1 is how it ignores a single object.
    """

    def __init__(self, samples: Sequence[Sample], scored_as: Sequence[int], classes: int) -> None:
        self.images, self.classes = len(samples), classes
        image = np.repeat(np.arange(len(samples), dtype=np.int32), [len(sample.role) for sample in samples])
        xyxy, own, role, area = (
            np.concatenate([getattr(sample, name) for sample in samples])
            for name in ("xyxy", "class_id", "role", "area")
        )
        # An ignored region becomes a crowd of every class.
        class_id, region = np.array(scored_as)[own], role == Role.REGION
        rows = np.repeat(np.arange(len(role)), np.where(region, classes, class_id >= 0))
        class_id, role = class_id[rows], role[rows]
        class_id[role == Role.REGION] = np.tile(np.arange(classes), region.sum())
        self.crowd, self.area = role >= Role.CROWD, np.where(role == Role.DIFFICULT, -1, area[rows])
        counted = _within_sizes(self.area) & ~self.crowd[:, None]
        self.labels = Labels(image[rows], class_id.astype(np.int16), xyxy[rows], counted)
        self._xywh = self.labels.xywh

    def match(self, found: Sequence[Detections]) -> Predictions:
        """Score a model's boxes, given best first for each image, with class ids among those to score."""
        image = np.repeat(np.arange(self.images, dtype=np.int32), [len(boxes) for boxes in found])
        xyxy, score, class_id = (
            np.concatenate([getattr(boxes, name) for boxes in found]) for name in ("xyxy", "confidence", "class_id")
        )
        boxes = Rows(image, class_id.astype(np.int16), xyxy)
        close, label = self._neighbours(boxes)
        # Most boxes are close to no label. Their fate is known, so the evaluator is spared them.
        hit = np.zeros((len(image), len(SIZES)), np.uint16)
        ignored = (~_within_sizes(boxes.xywh[:, 2:].prod(1)) * _BITS.sum()).astype(np.uint16)
        sizes = {tuple(map(float, bounds)): size for size, bounds in enumerate(SIZES.values())}
        for first in range(0, self.images, _IMAGES_AT_ONCE):
            rows = np.flatnonzero(close & (image >= first) & (image < first + _IMAGES_AT_ONCE))
            evaluator = self._evaluator(boxes[rows], score[rows], np.unique(image[rows]))
            evaluator.evaluate()
            entries = [entry for entry in evaluator.eval_imgs if entry and entry["dtIds"]]
            for bounds, size in sizes.items():
                if not (own := [entry for entry in entries if tuple(entry["aRng"]) == bounds]):
                    continue
                index = rows[np.array([box for entry in own for box in entry["dtIds"]]) - 1]
                matches, skipped = (
                    np.array([[v for entry in own for v in entry[key][t]] for t in range(THRESHOLDS)])
                    for key in ("dtMatches", "dtIgnore")
                )
                hit[index, size], ignored[index, size] = _BITS @ ((matches > 0) & ~skipped), _BITS @ skipped
                if size == 0:
                    label[index] = np.where(matches[0] > 0, matches[0] - 1, label[index])
        predictions = Predictions(image, boxes.class_id, xyxy, score.astype(np.float32), hit, ignored, label)
        return predictions[np.lexsort((-score, class_id))]

    def _neighbours(self, boxes: Rows) -> tuple[NDArray[np.bool_], NDArray[np.int32]]:
        """Whether each box is close enough to match a label, and the label of another class that it fits best."""
        close, other, xywh = np.zeros(len(boxes.image), bool), np.full(len(boxes.image), -1, np.int32), boxes.xywh
        box_ends, label_ends = (
            np.searchsorted(rows.image, np.arange(self.images + 1)) for rows in (boxes, self.labels)
        )
        for image in np.flatnonzero((np.diff(box_ends) > 0) & (np.diff(label_ends) > 0)):
            own, labels = slice(*box_ends[image : image + 2]), slice(*label_ends[image : image + 2])
            iou = hotcoco.primitives.bbox_iou(xywh[own], self._xywh[labels], self.crowd[labels])
            same_class = boxes.class_id[own, None] == self.labels.class_id[labels]
            close[own] = ((iou >= 0.499) & same_class).any(1)
            iou = iou * (~same_class & self.labels.counted[labels, 0])
            other[own] = np.where(iou.max(1) >= 0.5, iou.argmax(1) + labels.start, -1)
        return close, other

    def errors(self, predictions: Predictions, images: NDArray[np.bool_]) -> dict[str, float]:
        """The mAP50 that fixing each type of error would gain on some images (TIDE; Bolya et al. 2020)."""
        own = predictions[images[predictions.image]]
        evaluator = self._evaluator(own, own.score, np.flatnonzero(images))
        evaluator.params.iouThrs = [0.5]
        evaluator.params.areaRng, evaluator.params.areaRngLbl = [list(SIZES["all"])], ["all"]
        evaluator.evaluate()
        gains = evaluator.tide_errors()["delta_ap"]
        return {name: gains[key] for key, name in ERRORS.items()}

    def _evaluator(self, boxes: Rows, score: NDArray[np.floating], images: NDArray[np.integer]) -> Any:
        rows = np.flatnonzero(np.isin(self.labels.image, images))
        truth = hotcoco.COCO.from_arrays(
            images=[{"id": image + 1, "width": 0, "height": 0} for image in images.tolist()],
            categories=[{"id": index + 1, "name": str(index)} for index in range(self.classes)],
            image_ids=self.labels.image[rows] + 1,
            category_ids=self.labels.class_id[rows] + 1,
            boxes=self._xywh[rows],
            ids=rows + 1,
            area=self.area[rows],
            iscrowd=self.crowd[rows],
        )
        found = truth.load_res(np.c_[boxes.image + 1, boxes.xywh, score, boxes.class_id + 1])
        evaluator = hotcoco.COCOeval(truth, found, "bbox")
        evaluator.params.maxDets = [MAX_DETECTIONS]
        return evaluator
