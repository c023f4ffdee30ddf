"""The folders that `evaluate`, `robustness` and `ablate` write."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from weatherviz.evaluation import results as stored
from weatherviz.evaluation.matching import Predictions
from weatherviz.evaluation.trial import Trial
from weatherviz.files import distinct_stems, json_bytes, replacing, write_files
from weatherviz.models import BASELINE
from weatherviz.robustness import sweep as sweeps
from weatherviz.training import studies
from weatherviz.views.report import ablation_report, evaluation_report, sweep_report
from weatherviz.views.sheets import evaluation_sheets, sweep_sheets, to_csv


def write_evaluation(results: stored.Results, trial: Trial, out: Path) -> None:
    coco = _CocoIds(trial)
    files = {"metrics.json": json_bytes(results.metrics), "report.html": evaluation_report(results).encode()}
    write_files(out, files | evaluation_sheets(results) | {"coco/labels.json": json.dumps(coco.labels()).encode()})
    results.save(out / stored.FILE)
    stems = distinct_stems(["labels", *(re.sub(r"[^\w-]+", "_", title).lower() for title in results.titles.values())])
    for name, predictions in zip(stems[1:], results.predictions.values(), strict=True):
        with replacing(out / "coco" / f"{name}.json") as scratch, scratch.open("w") as file:
            file.writelines(coco.predictions(predictions))


def write_sweep(sweep: dict[str, Any], out: Path) -> None:
    write_files(
        out, {sweeps.FILE: json_bytes(sweep), "robustness.html": sweep_report(sweep).encode()} | sweep_sheets(sweep)
    )


def write_ablation(result: dict[str, Any], out: Path) -> None:
    rows = [{"study": name} | row for name, own in result["studies"].items() for row in own if "map50" in row]
    rows += [
        {"study": "seeds", "label": f"seed {own['seed']}", "model": BASELINE} | own for own in result["baseline_seeds"]
    ]
    sheet = to_csv({key: row[key] for key in row if key != studies.RESAMPLED} for row in rows)
    report = ablation_report(result).encode()
    write_files(out, {studies.FILE: json_bytes(result), "ablation.csv": sheet, "ablation.html": report})


class _CocoIds:
    """A COCO data set keeps its own ids. Other formats count images and classes from 1."""

    def __init__(self, trial: Trial) -> None:
        self._trial, split, scored_as = trial, trial.split, trial.classes.of_dataset
        self._images = [split.image_ids.get(sample.name, number) for number, sample in enumerate(trial.samples, 1)]
        firsts = [scored_as.index(index) for index in range(len(trial.classes.names))]
        self._classes = [split.category_ids.get(split.names[first], first + 1) for first in firsts]

    def labels(self) -> dict[str, Any]:
        matcher, samples = self._trial.matcher, self._trial.samples
        rows = zip(
            matcher.labels.image,
            matcher.labels.class_id,
            matcher.labels.xywh.tolist(),
            matcher.area.tolist(),
            matcher.crowd,
            strict=True,
        )
        return {
            "info": {"description": self._trial.split.summary()},
            "images": [
                {"id": own, "file_name": sample.name, "width": sample.size_wh[0], "height": sample.size_wh[1]}
                for own, sample in zip(self._images, samples, strict=True)
            ],
            "categories": [
                {"id": own, "name": name} for own, name in zip(self._classes, self._trial.classes.names, strict=True)
            ],
            "annotations": [
                {"id": number, "image_id": self._images[image], "category_id": self._classes[class_id], "bbox": box}
                | {"area": area, "iscrowd": int(crowd), "ignore": int(area < 0)}
                for number, (image, class_id, box, area, crowd) in enumerate(rows, 1)
            ],
        }

    def predictions(self, found: Predictions) -> Iterator[str]:
        """COCO results JSON, a row at a time: there may be millions."""
        images = [
            json.dumps({"image_id": own, "file_name": sample.name})[:-1]
            for own, sample in zip(self._images, self._trial.samples, strict=True)
        ]
        classes = [
            json.dumps({"category_id": own, "category_name": name})[1:-1]
            for own, name in zip(self._classes, self._trial.classes.names, strict=True)
        ]
        order, separator = np.lexsort((-found.score, found.image)), ""
        yield "["
        for rows in np.array_split(order, len(order) // 50_000 + 1):
            own = found[rows]
            for image, class_id, box, score in zip(
                *(a.tolist() for a in (own.image, own.class_id, own.xywh, own.score)), strict=True
            ):
                yield f'{separator}\n{images[image]}, {classes[class_id]}, "bbox": {box}, "score": {score:.6g}}}'
                separator = ","
        yield "\n]\n"
