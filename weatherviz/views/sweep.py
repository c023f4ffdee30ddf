"""A robustness sweep's chart and tables."""

from typing import Any

import numpy as np

from weatherviz.models import MODELS
from weatherviz.views.charts import BACKDROP, Figure, axis, figure, line, points
from weatherviz.views.html import Cell, Table, model_cells, percent, scores
from weatherviz.views.verdict import verdict


def training_notes(sweep: dict[str, Any]) -> list[str]:
    note = (
        "The shipped models trained with a flat haze, which resembles fog, and with changes of gain, which resemble "
        "mild dark. They saw no synthetic blur, motion, rain, snow or noise."
    )
    return [note] if set(sweep["models"]) & set(MODELS) else []


def measures(sweep: dict[str, Any]) -> dict[str, tuple[str, ...]]:
    """The name of each measure, and where it lies in a model's scores."""
    by_class = {f"AP50: {name}": ("classes", name, "ap50") for name in sweep["classes"]}
    by_size = {f"AP50: {size} objects": ("sizes", size, "ap50") for size in ("small", "medium", "large")}
    return {"mAP50": ("map50",), "mAP50-95": ("map50_95",), **by_class, **by_size}


def _series(sweep: dict[str, Any], kind: str, model: str, path: tuple[str, ...]) -> list[Any]:
    """From the clean images up."""
    values = [own["models"][model] for own in sweep["conditions"] if own["kind"] in ("clean", kind)]
    for key in path:
        values = [value[key] for value in values]
    return values


def sweep_chart(sweep: dict[str, Any], kind: str, measure: str = "mAP50") -> Figure:
    severities, bands, lines = [0, *sweep["severities"]], [], []
    for position, (model, facts) in enumerate(sweep["models"].items()):
        values = points(_series(sweep, kind, model, measures(sweep)[measure]), 100)
        lines.append(line(position, facts["title"], severities, values) | {"mode": "lines+markers"})
        if measure == "mAP50" and all(bounds := _series(sweep, kind, model, ("interval",))):
            low, high = np.array(bounds).T
            outline = line(position, "", severities + severities[::-1], points(np.r_[low, high[::-1]], 100), width=0)
            bands.append(outline | BACKDROP | {"fill": "toself", "opacity": 0.28})
    y = axis(rangemode="tozero", hoverformat=".1f")
    return figure(f"{measure} under {kind}", bands + lines, axis("Severity"), y)


def sweep_table(sweep: dict[str, Any], measure: str = "mAP50") -> Table:
    path, models = measures(sweep)[measure], sweep["models"]
    # (kinds, models, severities), with the clean score first.
    values = np.array([[_series(sweep, kind, model, path) for model in models] for kind in sweep["kinds"]], float)
    clean, mpc = values[0, :, 0], values[:, :, 1:].mean((0, 2))
    caption = (
        "mPC is the mean over all kinds and severities, and rPC its share of the clean score. The degradations are "
        "our own, so neither is comparable with COCO-C. Bands and small figures are 95% intervals over images."
    )
    head = [Cell("Condition"), *model_cells([own["title"] for own in models.values()])]
    table = Table(f"{measure}, mean over severities", [head], [[Cell("clean"), *scores(clean.tolist())]], caption)
    for kind, own in zip(sweep["kinds"], values, strict=True):
        table.rows.append([Cell(kind, pick={"kind": kind}), *scores(own[:, 1:].mean(1).tolist())])
    intervals = [" to ".join(map(percent, own["mpc_interval"] or ())) * (measure == "mAP50") for own in models.values()]
    table.rows.append([Cell("mPC"), *scores(mpc.tolist(), intervals)])
    table.rows.append([Cell("rPC (%)"), *scores((mpc / np.where(clean > 0, clean, np.nan)).tolist())])
    return table


def sweep_verdicts(sweep: dict[str, Any]) -> list[str]:
    base = sweep["models"][sweep["baseline"]]
    return [
        verdict(own["title"], base["title"], own["mpc"] - base["mpc"], own["gain_interval"], "mPC")
        for own in sweep["models"].values()
        if own is not base
    ]
