"""Each model's heatmap on one photo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from markupsafe import Markup

from weatherviz.classes import canonical
from weatherviz.data.photo import Photo
from weatherviz.inference.comparison import SAME_OBJECT_IOU, Run, group
from weatherviz.inference.detections import box_iou
from weatherviz.inference.detector import Detector
from weatherviz.options import CONF, DEPTHS, IOU, METHODS
from weatherviz.views.colours import CHOSEN, HEAT_STOPS, heat_colours, model_colour
from weatherviz.views.compare import object_marks
from weatherviz.views.html import count, render
from weatherviz.views.panels import Mark, Panel


@dataclass(frozen=True, eq=False)
class Question:
    """What to explain: a box in pixels of `Photo.seen`, or the whole image; a class, or any. None is the default."""

    box: np.ndarray | None = None
    kind: str | None = None
    method: str | None = None
    depth: str | None = None
    conf: float = CONF
    iou: float = IOU


def heatmap_panels(detectors: Sequence[Detector], photo: Photo, runs: Sequence[Run], asked: Question) -> list[Panel]:
    objects = [
        own for own in group(runs) if asked.box is not None or not asked.kind or own.kind == canonical(asked.kind)
    ]
    panels = []
    for position, (detector, run) in enumerate(zip(detectors, runs, strict=True)):
        marks = [
            replace(mark, style="faint") if mark.style == "solid" else mark
            for mark in object_marks(runs, position, objects)
        ]
        panel = Panel(run.title, model_colour(position), marks=marks)
        if asked.kind and not run.knows(canonical(asked.kind)):
            panels.append(replace(panel, note=f"This model has no class {asked.kind}."))
        else:
            panels.append(_with_heatmap(panel, detector, photo, asked))
    return panels


def _with_heatmap(panel: Panel, detector: Detector, photo: Photo, asked: Question) -> Panel:
    heat = detector.explainer.explain(
        photo.seen, asked.box, asked.method, asked.depth, asked.kind, asked.conf, asked.iou
    )
    note, marks = f"For {count(heat.targets, 'detection')}.", panel.marks
    if asked.box is not None and (best := heat.candidate):
        score = f"{best.label} {best.confidence:.2f}"
        fits = box_iou(asked.box[None], best.xyxy[None])[0, 0] >= SAME_OBJECT_IOU
        found = fits and not best.rival and best.confidence >= asked.conf
        if found:
            note = f"Found: {score}."
        elif not fits:
            note = f"Missed: no box fits. Its best cell there gives {score}."
        elif best.rival:
            note = f"Takes it for {best.rival[0]} {best.rival[1]:.2f}. The map is for {score}."
        else:
            note = f"Missed: its best candidate is {score}."
        marks = [replace(mark, style="faint") for mark in marks]
        marks.append(Mark(best.xyxy, score, CHOSEN, best.label, "solid" if found else "dashed"))
    panel = replace(panel, aside=f"{METHODS[heat.method]}, {DEPTHS[heat.depth]}", marks=marks)
    if not heat.values.any():
        return replace(panel, note=f"{note} The map is empty.")
    return replace(panel, note=note, overlay=heat_colours(heat.values))


def question_at(point_xy: Sequence[float], runs: Sequence[Run]) -> Question | None:
    """The most confident candidate of any model under a point, so that even what all of them missed can be asked."""
    options: list[tuple[float, np.ndarray, str]] = []
    for run in runs:
        boxes = run.candidates
        under = boxes[((boxes.xyxy[:, :2] <= point_xy) & (boxes.xyxy[:, 2:] >= point_xy)).min(1)][:1]
        options += zip(under.confidence, under.xyxy, run.kinds(under).tolist(), strict=True)
    return Question(*max(options, key=lambda option: option[0])[1:]) if options else None


def legend() -> Markup:
    return render("legend", stops=HEAT_STOPS)
