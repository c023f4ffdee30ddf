"""Several models on one image, and which of their boxes show the same object."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weatherviz.classes import canonical
from weatherviz.data.images import INPUT_SIDE, Pixels
from weatherviz.data.photo import Photo
from weatherviz.inference.detections import Detections, box_iou
from weatherviz.inference.detector import Detector
from weatherviz.options import CONF, IOU

FLOOR = 0.05
"""Candidates are kept down to this confidence, so that thresholds can change without running a network again."""

SAME_OBJECT_IOU = 0.5


@dataclass(frozen=True, eq=False)
class Run:
    """One model's boxes on one image. `candidates` are all above the floor; `found` are those that count."""

    model: str
    title: str
    names: list[str]
    device: str
    milliseconds: float
    candidates: Detections
    found: Detections

    def kinds(self, boxes: Detections) -> NDArray[np.str_]:
        """The class of each box, under the name that all models share."""
        return np.array([canonical(name) for name in self.names])[boxes.class_id]

    def knows(self, kind: str) -> bool:
        return kind in map(canonical, self.names)

    def select(self, conf: float, iou: float, kinds: Collection[str] | None = None) -> "Run":
        found = self.candidates[self.candidates.confidence >= conf].suppress(iou)
        return replace(self, found=found if kinds is None else found[np.isin(self.kinds(found), list(kinds))])

    def scores(self, sightings: Sequence["Sighting"]) -> NDArray[np.floating]:
        """The confidence of the best candidate for each object; 0 where there is none."""
        boxes = np.array([sighting.xyxy for sighting in sightings]).reshape(-1, 4)
        same_kind = np.array([sighting.kind for sighting in sightings], str)[:, None] == self.kinds(self.candidates)
        fits = same_kind & (box_iou(boxes, self.candidates.xyxy) >= SAME_OBJECT_IOU)
        return (fits * self.candidates.confidence).max(1, initial=0)

    def records(self, photo: Photo) -> list[dict[str, Any]]:
        """The entries of ``detections.json``, for a run on `photo.seen`."""
        boxes = (self.found.xyxy * (photo.scale_xy * 2)).round(2).tolist()
        return [
            {
                "image": photo.name,
                "model": self.model,
                "label": self.names[label],
                "confidence": round(score, 4),
                "xyxy": box,
            }
            for box, score, label in zip(boxes, self.found.confidence.tolist(), self.found.class_id, strict=True)
        ]


def run_models(
    detectors: Sequence[Detector], pixels: Pixels, conf: float = CONF, iou: float = IOU, floor: float = FLOOR
) -> list[Run]:
    runs = []
    for detector in detectors:
        detector.prepare((pixels.shape[1], pixels.shape[0]))
        began = time.perf_counter()
        candidates = detector.candidates(pixels, min(floor, conf))
        run = Run(detector.name, detector.title, detector.names, detector.device, 0, candidates, candidates)
        runs.append(replace(run.select(conf, iou), milliseconds=1000 * (time.perf_counter() - began)))
    return runs


def run_photo(
    detectors: Sequence[Detector], photo: Photo, conf: float = CONF, iou: float = IOU, floor: float = FLOOR
) -> list[Run]:
    """Boxes are in pixels of `photo.seen`, whatever size the detectors work at."""
    if all(detector.size == INPUT_SIDE for detector in detectors):
        return run_models(detectors, photo.seen, conf, iou, floor)
    sizes = photo.shown.shape[1::-1], photo.seen_wh
    return [
        replace(run, candidates=run.candidates.resized(*sizes), found=run.found.resized(*sizes))
        for run in run_models(detectors, photo.shown, conf, iou, floor)
    ]


@dataclass(frozen=True, eq=False)
class Sighting:
    """One object.

    Attributes:
        xyxy: The most confident model's box.
        boxes: For each run that found it, by position, the index of its box in `found`.
        missed_by: The runs that know its class and did not find it.
    """

    kind: str
    xyxy: NDArray[np.float32]
    boxes: dict[int, int]
    missed_by: list[int]


def group(runs: Sequence[Run]) -> list[Sighting]:
    """Join boxes of one class that overlap, at most one from each run. The most confident objects come first."""
    xyxy = np.concatenate([run.found.xyxy for run in runs])
    kinds = np.concatenate([run.kinds(run.found) for run in runs])
    starts = np.cumsum([0, *(len(run.found) for run in runs)])
    fit = box_iou(xyxy, xyxy) * (kinds[:, None] == kinds)
    np.fill_diagonal(fit, 2)
    sightings = []
    for seed in np.argsort(-np.concatenate([run.found.confidence for run in runs]), kind="stable"):
        if not fit[seed, seed]:
            continue
        boxes = {}
        for position in range(len(runs)):
            own = fit[seed, starts[position] : starts[position + 1]]
            if own.max(initial=0) >= SAME_OBJECT_IOU:
                boxes[position] = int(own.argmax())
                fit[:, starts[position] + boxes[position]] = 0
        kind = str(kinds[seed])
        missed_by = [position for position, run in enumerate(runs) if position not in boxes and run.knows(kind)]
        sightings.append(Sighting(kind, xyxy[seed], boxes, missed_by))
    return sightings
