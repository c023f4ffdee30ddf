"""An evaluation's charts."""

import numpy as np

from weatherviz.evaluation.outcomes import CONFIDENCES
from weatherviz.evaluation.precision import RECALLS, mean
from weatherviz.evaluation.results import Results
from weatherviz.views.charts import Figure, axis, bars, figure, line, points, rule
from weatherviz.views.colours import model_colour
from weatherviz.views.html import percent


def _chosen(results: Results, class_id: int | None) -> tuple[slice, str]:
    return (
        (slice(None), "mean over classes")
        if class_id is None
        else (slice(class_id, class_id + 1), results.names[class_id])
    )


def _confidences(thresholds: np.ndarray) -> str:
    """Each class reaches a recall at a confidence of its own."""
    if not len(reached := thresholds[~np.isnan(thresholds)]):
        return "never reached"
    return f"confidence {reached.min():.3f}" + (f" to {reached.max():.3f}, by class" if len(reached) > 1 else "")


def pr_chart(results: Results, slice_index: int, class_id: int | None) -> Figure:
    (rows, subject), traces = _chosen(results, class_id), []
    for position, (title, own) in enumerate(
        zip(results.titles.values(), results.curves(slice_index).values(), strict=True)
    ):
        precision = mean(own.precision[rows])
        trace = line(f"{title} {percent(precision.mean())}", model_colour(position), points(RECALLS), points(precision))
        traces.append(
            trace | {"text": [*map(_confidences, own.threshold[rows].T)], "hovertemplate": "%{y:.3f}, %{text}"}
        )
    x, y = axis("Recall", range=[0, 1], hoverformat=".2f"), axis("Precision", range=[0, 1.02])
    return figure(f"Precision and recall at IoU 0.5: {subject}", traces, x, y, hovermode="x unified")


def f1_chart(results: Results, slice_index: int, class_id: int | None, conf: float) -> Figure:
    (rows, subject), traces = _chosen(results, class_id), []
    for position, (title, own) in enumerate(
        zip(results.titles.values(), results.curves(slice_index).values(), strict=True)
    ):
        f1 = mean(own.rates[rows, 2])
        name = f"{title}, best at {CONFIDENCES[f1.argmax()]:.2f}" if f1.max() > 0 else title
        traces.append(line(name, model_colour(position), points(CONFIDENCES), points(f1), hovertemplate="%{y:.3f}"))
    x, y = axis("Confidence", range=[0, 1]), axis("F1", rangemode="tozero")
    return figure(f"F1 against confidence: {subject}", traces, x, y, hovermode="x unified", shapes=[rule(x=conf)])


def errors_chart(results: Results, slice_index: int) -> Figure:
    models = results.metrics["slices"][slice_index]["models"]
    traces = [
        bars(
            results.titles[name], model_colour(position), list(own["errors"]), points(list(own["errors"].values()), 100)
        )
        for position, (name, own) in enumerate(models.items())
    ]
    return figure(
        "mAP50 lost, by type of error", traces, axis(), axis("Points gained if fixed", hoverformat=".1f"), height=420
    )
