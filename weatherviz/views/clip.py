"""A clip with each model's detections side by side, and their counts over time."""

import csv
import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from weatherviz.data.images import INPUT_SIDE, Pixels
from weatherviz.data.photo import Photo
from weatherviz.data.video import Clip, ClipWriter, Frame
from weatherviz.errors import InputError
from weatherviz.files import replacing
from weatherviz.inference.comparison import run_photo
from weatherviz.inference.detector import Detector
from weatherviz.options import CONF, IOU
from weatherviz.views.charts import Figure, axis, figure, line, points
from weatherviz.views.compare import comparison_panels
from weatherviz.views.picture import draw_sheet
from weatherviz.views.sheets import as_text
from weatherviz.work import Job, Progress, ahead

ENDINGS = (".compare.mp4", ".frames.json", ".counts.csv")


@dataclass(frozen=True)
class Treatment:
    """What is done to each frame."""

    conf: float = CONF
    iou: float = IOU
    weather: Mapping[str, float] = field(default_factory=dict)
    aerial: bool = False


def compare_clip(
    detectors: Sequence[Detector], clip: Clip, stem: Path, treatment: Treatment, max_frames: int | None = None
) -> Job[int]:
    """Write the files that `ENDINGS` names, or none if it fails or is stopped. Returns the number of frames."""
    detectors = [detector.for_many() for detector in detectors]

    def one(job: tuple[int, Frame]) -> tuple[float, Pixels, dict[str, Any]]:
        index, frame = job
        photo = replace(Photo.open(frame.pixels, clip.name, max(frame.pixels.shape)), size_wh=frame.size_wh)
        photo = photo.degraded(treatment.weather, aerial=treatment.aerial, frame=index)
        runs = run_photo(detectors, photo, treatment.conf, treatment.iou, floor=treatment.conf)
        records = [record for run in runs for record in run.records(photo)]
        entry = {
            "frame": index,
            "seconds": round(frame.seconds, 3),
            "counts": {run.model: len(run.found) for run in runs},
            "detections": [{key: value for key, value in own.items() if key != "image"} for own in records],
        }
        return frame.seconds, np.asarray(draw_sheet(photo, comparison_panels(runs), INPUT_SIDE)), entry

    frames, done = enumerate(clip.frames(max(INPUT_SIDE, *(own.size for own in detectors)))), 0
    video_path, json_path, csv_path = (replacing(stem.with_name(stem.name + ending)) for ending in ENDINGS)
    with (
        video_path as video_scratch,
        json_path as json_scratch,
        csv_path as csv_scratch,
        closing(ClipWriter(video_scratch, clip.rate)) as video,
        json_scratch.open("w") as entries,
        csv_scratch.open("w", encoding="utf-8", newline="") as table,
    ):
        counts = csv.writer(table, lineterminator="\n")
        counts.writerow(["frame", "seconds", *(as_text(own.name) for own in detectors)])
        for done, (seconds, sheet, entry) in enumerate(ahead(one, frames, detectors[0].parallel), 1):
            if max_frames and done > max_frames:
                raise InputError(f"{clip.name} is too long: the limit is {max_frames:,} frames.")
            video.write(sheet, seconds)
            entries.write(("[\n" if done == 1 else ",\n") + json.dumps(entry))
            counts.writerow([entry["frame"], entry["seconds"], *entry["counts"].values()])
            yield Progress("Frames", done, max(clip.count, done))
        entries.write("\n]\n")
    return done


def counts_over_time(counts_csv: Path, titles: Sequence[str]) -> Figure:
    _, seconds, *counts = pd.read_csv(counts_csv).to_numpy().T
    traces = [line(i, title, points(seconds), points(counts[i]), 1.6) for i, title in enumerate(titles)]
    return figure("Detections over time", traces, axis("Seconds"), axis(rangemode="tozero"), height=280)
