"""An evaluation's charts."""

import numpy as np

from weatherviz.evaluation.outcomes import CONFIDENCES
from weatherviz.evaluation.precision import RECALLS, mean
from weatherviz.evaluation.results import Results
from weatherviz.views.charts import Figure, axis, bars, figure, line, points, rule
from weatherviz.views.html import percent


def _chosen(results: Results, class_id: int | None) -> tuple[slice, str]:
    """The rows of the curves to average, and what to call them."""
    if class_id is None:
        return slice(None), "mean over classes"
    return slice(class_id, class_id + 1), results.names[class_id]


def _confidences(thresholds: np.ndarray) -> str:
    """Each class reaches a recall at a confidence of its own."""
    if not len(reached := thresholds[~np.isnan(thresholds)]):
        return "never reached"
    return f"confidence {reached.min():.3f}" + (f" to {reached.max():.3f}, by class" if len(reached) > 1 else "")


def pr_chart(results: Results, slice_index: int, class_id: int | None) -> Figure:
    """The legend gives the area under each curve, which is its AP50."""
    (rows, subject), traces = _chosen(results, class_id), []
    for position, (model, own) in enumerate(results.curves(slice_index).items()):
        precision = mean(own.precision[rows])
        name = f"{results.titles[model]} {percent(precision.mean())}"
        hover = {"text": [*map(_confidences, own.threshold[rows].T)], "hovertemplate": "%{y:.3f}, %{text}"}
        traces.append(line(position, name, points(RECALLS), points(precision)) | hover)
    x, y = axis("Recall", range=[0, 1], hoverformat=".2f"), axis("Precision", range=[0, 1.02])
    return figure(f"PR at IoU 0.5: {subject}", traces, x, y)


def f1_chart(results: Results, slice_index: int, class_id: int | None, conf: float) -> Figure:
    (rows, subject), traces = _chosen(results, class_id), []
    for position, (model, own) in enumerate(results.curves(slice_index).items()):
        f1 = mean(own.rates[rows, 2])
        best = f", best at {CONFIDENCES[f1.argmax()]:.2f}" if f1.max() > 0 else ""
        traces.append(line(position, results.titles[model] + best, points(CONFIDENCES), points(f1)))
    x, y = axis("Confidence", range=[0, 1]), axis("F1", rangemode="tozero", hoverformat=".3f")
    return figure(f"F1: {subject}", traces, x, y, shapes=[rule(x=conf)])


def errors_chart(results: Results, slice_index: int) -> Figure:
    traces = [
        bars(position, results.titles[model], own["errors"], points([*own["errors"].values()], 100))
        for position, (model, own) in enumerate(results.metrics["slices"][slice_index]["models"].items())
    ]
    y = axis("Points gained if fixed", hoverformat=".1f")
    return figure("mAP50 lost, by type of error", traces, axis(showgrid=False), y, height=420)
