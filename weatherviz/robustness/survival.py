"""Following the objects of one clean image as it degrades. With no labels, this measures consistency, not accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from weatherviz.data.images import Pixels
from weatherviz.data.weather import MAX_SEVERITY, degrade
from weatherviz.inference.comparison import SAME_OBJECT_IOU, Run, Sighting, group, run_models
from weatherviz.inference.detections import box_iou
from weatherviz.inference.detector import Detector
from weatherviz.work import Job, Progress

SEVERITIES = np.linspace(0, MAX_SEVERITY, 11)


def owners(run: Run, objects: Sequence[Sighting]) -> NDArray[np.int64]:
    """For each box that a run found, the clean object that it shows, or -1 for a new one."""
    if not objects:
        return np.full(len(run.found), -1)
    same_kind = run.kinds(run.found)[:, None] == np.array([sighting.kind for sighting in objects])
    fit = box_iou(run.found.xyxy, np.array([sighting.xyxy for sighting in objects])) * same_kind
    return np.where(fit.max(1) >= SAME_OBJECT_IOU, fit.argmax(1), -1)


@dataclass(frozen=True, eq=False)
class Survival:
    """The objects that any model finds on the clean image.

    Attributes:
        confidence: (models, objects, severities): the best candidate's score.
        found: Likewise, whether a detection shows the object.
        new: (models, severities): detections that show none of the objects.
    """

    objects: list[Sighting]
    confidence: NDArray[np.floating]
    found: NDArray[np.bool_]
    new: NDArray[np.int64]

    @classmethod
    def of(cls, ladder: Sequence[Sequence[Run]]) -> "Survival":
        """From each model's run at each of `SEVERITIES`."""
        objects, models = group(ladder[0]), list(zip(*ladder, strict=True))
        shown = [[owners(run, objects) for run in runs] for runs in models]
        found = np.array([[np.isin(np.arange(len(objects)), own) for own in rungs] for rungs in shown]).swapaxes(1, 2)
        confidence = np.array([[run.scores(objects) for run in runs] for runs in models]).swapaxes(1, 2)
        return cls(objects, confidence, found, np.array([[(own < 0).sum() for own in rungs] for rungs in shown]))

    def lost_at(self) -> NDArray[np.float64]:
        """(models, objects): the first severity without the object; 0 if it is never found, infinite if never lost."""
        return np.where(self.found.all(2), np.inf, SEVERITIES[self.found.argmin(2)])

    def kept(self) -> NDArray[np.int64]:
        """(models, severities): how many of its own clean objects each model still finds."""
        return (self.found & self.found[:, :, :1]).sum(1)


def climb(
    detectors: Sequence[Detector], pixels: Pixels, clean: Sequence[Run], kind: str, *, aerial: bool
) -> Job[list[Sequence[Run]]]:
    """Each model's run at each of `SEVERITIES`."""
    ladder = [clean]
    for severity in SEVERITIES[1:]:
        yield Progress(f"Following each object through {kind}", len(ladder), len(SEVERITIES))
        ladder.append(run_models(detectors, degrade(pixels, kind, severity, aerial=aerial)))
    return ladder
