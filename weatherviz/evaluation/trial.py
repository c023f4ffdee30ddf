"""The start that an evaluation and a robustness sweep share: match the classes, then predict on the clean images."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from weatherviz.classes import match_classes
from weatherviz.data.dataset import Split
from weatherviz.data.images import INPUT_SIDE
from weatherviz.errors import InputError
from weatherviz.evaluation.matching import Matcher, Predictions
from weatherviz.evaluation.predict import Answer, Predictor
from weatherviz.evaluation.prediction_file import read_predictions
from weatherviz.inference.detections import MAX_DETECTIONS, Detections
from weatherviz.inference.detector import Detector
from weatherviz.models import BASELINE
from weatherviz.options import IOU
from weatherviz.work import Job, Progress


class Trial:
    """Some models, and files of other detectors' predictions, on one split.

    Attributes:
        samples: The split's images, less any that turn out unreadable.
        notes: What was left out or renamed, in sentences.
    """

    matcher: Matcher

    def __init__(
        self, split: Split, detectors: Sequence[Detector], files: Mapping[str, Path], mapping: Mapping[str, str]
    ) -> None:
        self.split, self.samples, self.detectors, self.notes = split, split.samples, detectors, list(split.notes)
        self.titles = {detector.name: detector.title for detector in detectors}
        classes = {detector.title: detector.names for detector in detectors}
        self._from_files = {}
        for name, path in files.items():
            if name in self.titles or name in classes:
                raise InputError(f"Two models are called {name}; give the predictions another name.")
            self.titles[name] = name
            classes[name], self._from_files[name], outside = read_predictions(path, split)
            if outside:
                self.notes.append(f"Rows of {path.name} for images outside the split, left out: {outside:,}.")
        if not self.titles:
            raise InputError("There is no model to score.")
        self.classes = match_classes(split.names, classes, mapping)
        self.notes += self.classes.notes
        self.notes += [
            f"{own.title} sees each image at {own.size} px{', in tiles' * own.tiled}."
            for own in detectors
            if own.size != INPUT_SIDE
        ]
        self.baseline = BASELINE if BASELINE in self.titles else next(iter(self.titles))

    def clean(self) -> Job[dict[str, Predictions]]:
        """Predict on the images as they are. This comes first, since it finds out which images are readable."""
        self.predictor = Predictor(self.detectors)
        answers = yield from self.predictor.run(self.samples, Progress("Detecting", 0, len(self.samples)))
        if faults := [answer for answer in answers if isinstance(answer, InputError)]:
            self.notes.append(f"Damaged images, left out: {len(faults):,}. The first: {faults[0]}")
        self.samples = [s for s, answer in zip(self.samples, answers, strict=True) if isinstance(answer, list)]
        if self.samples:
            self.matcher = Matcher(self.samples, self.classes.of_dataset, len(self.classes.names))
        if not self.samples or not self.matcher.labels.counted.any():
            raise InputError(" ".join(["No label is left to score.", *self.notes]))
        matched = self.match([answer for answer in answers if isinstance(answer, list)])
        for name, found in self._from_files.items():
            matched[name] = self._match(name, [found[sample.name] for sample in self.samples])
        return matched

    def match(self, answers: Sequence[Answer]) -> dict[str, Predictions]:
        """Score the detectors' boxes, given for each sample."""
        found = []
        for answer in answers:
            if isinstance(answer, InputError):
                raise answer
            found.append(answer)
        return {d.name: self._match(d.name, [own[i] for own in found]) for i, d in enumerate(self.detectors)}

    def _match(self, model: str, found: Sequence[Detections]) -> Predictions:
        scored_as = np.array(self.classes.of_models[self.titles[model]], np.int64)
        merges = len(set(scored_as[scored_as >= 0])) < (scored_as >= 0).sum()
        renamed = (replace(boxes, class_id=scored_as[boxes.class_id]) for boxes in found)
        known = (boxes[boxes.class_id >= 0] for boxes in renamed)
        # A van and a car on one spot become duplicates once both are cars.
        return self.matcher.match([boxes.suppress(IOU) if merges else boxes[:MAX_DETECTIONS] for boxes in known])

    def header(self) -> dict[str, Any]:
        """What was scored on what."""
        hashes = {d.name: hashlib.sha256(d.weights.path.read_bytes()).hexdigest() for d in self.detectors}
        return {
            "dataset": self.split.dataset,
            "split": self.split.name,
            "images": len(self.samples),
            "description": self.split.summary(),
            "notes": self.notes,
            "classes": self.classes.names,
            "baseline": self.baseline,
            "models": {name: {"title": title, "sha256": hashes.get(name)} for name, title in self.titles.items()},
        }
