"""What each model is, how it was trained, and its paper's claim beside our measurement."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from weatherviz.evaluation.results import Results
from weatherviz.inference.detector import Detector
from weatherviz.inference.weights import Weights
from weatherviz.models import MODELS
from weatherviz.views.charts import Figure, axis, figure, line, points
from weatherviz.views.html import Cell, Table, cells, model_cells, signed
from weatherviz.views.papers import REPORTED
from weatherviz.views.verdict import within_noise

LOSSES = {"class_loss": "Class loss", "dfl_loss": "Box edge loss (DFL)"}
"""The box loss is left out: models that use different ones cannot be compared by it."""

_ABOUT = {
    "yolo11": "The baseline: C3k2 backbone, PANet neck, heads at strides 8, 16 and 32, CIoU loss",
    "dfa-yolo": "Deformable spatial attention in the backbone, multi-scale fusion in the neck, SWAWIoU loss",
    "fgcv-det": "Wavelet and pinwheel downsampling, state mixers, a weighted grid neck, heads at strides 4, 8 and 16",
}
_ALL = ("", "all images")
# Where a paper measured a gain, and the slices of weather6 to set against it.
_SLICES = {"RTTS": [_ALL, ("source", "dawn")], "CWHVD": [_ALL], "VisDrone2019": [("source", "visdrone")]}


def _stages(detector: Detector) -> list[dict[str, Any]]:
    return detector.weights.training if isinstance(detector.weights, Weights) else []


def model_table(detectors: Sequence[Detector], shipped: Results) -> Table:
    figures = cells("Parameters (M)", "GFLOPs", "Latency (ms)", "Training crops")
    head = [Cell("Model"), Cell("Architecture", style="prose"), *figures]
    device = shipped.metrics["models"][shipped.metrics["baseline"]]["device"]
    table = Table("The models", [head], caption=f"Latency is from the shipped results, on {device}.")
    for title, detector in zip(model_cells(own.title for own in detectors), detectors, strict=True):
        facts, crops = shipped.metrics["models"].get(detector.name), sum(own["crops"] for own in _stages(detector))
        costs = (
            cells(f"{facts['parameters'] / 1e6:.2f}", f"{facts['gflops']:.1f}", f"{facts['latency_ms']:.0f}")
            if facts
            else cells("–", "–", "–")
        )
        about = Cell(_ABOUT.get(detector.name, "Your own. Scoring a data set measures it"), style="prose")
        table.rows.append([title, about, *costs, Cell(f"{crops:,}" if crops else "–")])
    return table


def claims_table(shipped: Results) -> Table:
    metrics, first = shipped.metrics, Weights.open(shipped.metrics["baseline"])
    crops = sum(own["crops"] for own in first.training)
    caption = (
        "Gains are in mAP50 over YOLO11. The papers train for 200 epochs at 640 px on one data set, and FGCV-Det at "
        f"scale s. Ours are at scale {first.architecture.scale}, had {crops:,} small crops of a mixed data set, and "
        "were trained once each: an interval covers the choice of images, not the luck of training. So this tests "
        "whether a gain carries over, not whether the paper measured it rightly."
    )
    head = cells("Model", "The paper's data", "The paper's gain", "Our data", "Our gain", "95% interval", "Finding")
    table = Table("Claimed and measured", [head], caption=caption)
    names = {model.title: name for name, model in MODELS.items()}
    slices = {(part["column"], part["value"]): part for part in metrics["slices"]}
    published = [(title, *study) for (title, _), studies in REPORTED.items() for study in studies]
    for title, dataset, _, before, after in published:
        for part in map(slices.__getitem__, _SLICES.get(dataset, [])):
            claimed = (after[2] - before[2]) / 100
            own = part["models"][names[title]]
            gain, bounds = own["map50"] - part["models"][metrics["baseline"]]["map50"], own["gain_intervals"]["map50"]
            ours = f"{metrics['dataset']}: {part['value']}", signed(gain), " to ".join(map(signed, bounds))
            table.rows.append(cells(title, dataset, signed(claimed), *ours, _finding(claimed, bounds)))
    return table


def _finding(claimed: float, bounds: Sequence[float]) -> str:
    if within_noise(bounds):
        return "No clear gain"
    if bounds[1] < 0:
        return "Worse than YOLO11"
    return "A gain, but smaller than claimed" if bounds[1] < claimed else "A gain in line with the claim"


def loss_chart(detectors: Sequence[Detector], loss: str) -> Figure:
    """Over all the runs that made each model, as far as its file records them."""
    traces = []
    for position, detector in enumerate(detectors):
        crops, values, before = [], [], 0
        for stage in _stages(detector):
            if curve := stage.get("curve"):
                crops += [*np.add(curve["crops"], before), np.nan]
                values += [*curve[loss], np.nan]
            before += stage["crops"]
        if crops:
            traces.append(line(position, detector.title, points(crops), points(values)))
    return figure(f"{LOSSES[loss]} in training", traces, axis("Crops seen; stages differ in recipe and scale"), axis())
