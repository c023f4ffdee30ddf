"""An evaluation's tables, and its verdict in words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup

from weatherviz.evaluation.outcomes import Outcomes
from weatherviz.evaluation.precision import mean
from weatherviz.evaluation.results import Results
from weatherviz.evaluation.summary import MIN_IMAGES_FOR_INTERVAL
from weatherviz.views.colours import class_colour, model_colour
from weatherviz.views.html import Cell, Table, cells, count, render, scores, signed


def slice_name(part: dict[str, Any]) -> str:
    return f"{part['column']}: {part['value']}" if part["column"] else part["value"]


def model_cells(titles: Sequence[str], span: int = 1) -> list[Cell]:
    return [Cell(title, dot=model_colour(position), span=span) for position, title in enumerate(titles)]


def within_noise(bounds: Sequence[float]) -> bool:
    return bounds[0] <= 0 <= bounds[1]


def verdict(title: str, baseline: str, gain: float, bounds: Sequence[float] | None, measure: str = "mAP50") -> str:
    if bounds is None:
        reason = f"it takes {MIN_IMAGES_FOR_INTERVAL} images to tell a difference from noise"
        return f"{title} differs from {baseline} by {signed(gain)} points of {measure}, but {reason}."
    size = f"{signed(gain)} points of {measure} (95% interval {signed(bounds[0])} to {signed(bounds[1])})"
    if within_noise(bounds):
        return f"{title} does not clearly beat {baseline}: {size} is within noise."
    return f"{title} {'beats' if bounds[0] > 0 else 'is worse than'} {baseline}: {size}."


def verdicts(results: Results, slice_index: int = 0) -> list[str]:
    baseline, models = results.metrics["baseline"], results.metrics["slices"][slice_index]["models"]
    if models[baseline]["map50"] is None:
        return ["These images have no labels."]
    return [
        verdict(
            results.titles[name],
            results.titles[baseline],
            own["map50"] - models[baseline]["map50"],
            _bounds(own, "map50"),
        )
        for name, own in models.items()
        if name != baseline
    ]


def _bounds(model: dict[str, Any], measure: str, class_name: str | None = None) -> list[float] | None:
    intervals = model["gain_intervals"]
    return intervals and (intervals["classes"][class_name] if class_name else intervals[measure])


def _against_baseline(values: Sequence[float | None], bounds: Sequence[list[float] | None]) -> list[Cell]:
    """Scores, each over the interval of its difference from the baseline."""
    marked = []
    for cell, own in zip(scores(values), bounds, strict=True):
        if own:
            tone = "" if within_noise(own) else " wv-better" if own[0] > 0 else " wv-worse"
            cell = replace(cell, detail=f"{signed(own[0])} to {signed(own[1])}", style=cell.style + tone)
        marked.append(cell)
    return marked


_INTERVALS = (
    "Under a score: the 95% interval of its difference from the baseline, grey where that is within noise. It covers "
    "the choice of images, not the luck of training."
)


def overview(results: Results, slice_index: int, outcomes: Sequence[Outcomes], conf: float) -> Table:
    part = results.metrics["slices"][slice_index]
    models, facts = part["models"].values(), results.metrics["models"].values()

    def fact(key: str, unit: float, digits: int) -> list[Cell]:
        return [Cell(f"{own[key] / unit:.{digits}f}" if key in own else "–") for own in facts]

    columns = {
        "Model": model_cells(list(results.titles.values())),
        **{
            name: _against_baseline([own[key] for own in models], [_bounds(own, key) for own in models])
            for name, key in (("mAP50", "map50"), ("mAP50-95", "map50_95"))
        },
        **dict(
            zip(
                ("Precision", "Recall", "F1"),
                map(scores, np.array([mean(own.rates(), 1) for own in outcomes]).T.tolist()),
                strict=True,
            )
        ),
        **{
            f"AP {size}": scores([own["sizes"][size]["ap50_95"] for own in models])
            for size in ("small", "medium", "large")
        },
        "Parameters (M)": fact("parameters", 1e6, 2),
        "GFLOPs": fact("gflops", 1, 1),
        "Latency (ms)": fact("latency_ms", 1, 0),
    }
    devices = ", ".join(dict.fromkeys(own["device"] for own in facts if "device" in own))
    caption = (
        f"{_INTERVALS} Precision, recall and F1 are means over classes at confidence {conf:g}. AP by size is AP50-95."
    )
    title = f"Overall · {slice_name(part)} · {count(part['images'], 'image')}"
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(title, [cells(*columns)], rows, f"{caption} Latency is on {devices}." if devices else caption)


def class_table(results: Results, slice_index: int, outcomes: Sequence[Outcomes], conf: float) -> Table:
    part, titles = results.metrics["slices"][slice_index], list(results.titles.values())
    measures, models = ("AP50", "AP50-95", "Precision", "Recall", "F1"), part["models"].values()
    head = [
        [Cell(span=2), *(Cell(name, span=len(titles)) for name in measures)],
        [*cells("Class", "Labels"), *model_cells(titles) * len(measures)],
    ]
    table, rates = (
        Table("Per class", head, caption=f"Precision, recall and F1 are at confidence {conf:g}."),
        np.array([own.rates() for own in outcomes]),
    )
    for index, name in enumerate(results.names):
        row = [Cell(name, pick={"class": index}, dot=class_colour(name)), Cell(f"{part['labels'][name]:,}")]
        groups = [
            _against_baseline(
                [own["classes"][name]["ap50"] for own in models], [_bounds(own, "", name) for own in models]
            ),
            scores([own["classes"][name]["ap50_95"] for own in models]),
            *map(scores, rates[:, :, index].T.tolist()),
        ]
        table.rows.append(
            row
            + [replace(cell, style=cell.style + " wv-first" * (not i)) for own in groups for i, cell in enumerate(own)]
        )
    return table


def slice_table(results: Results, class_id: int | None = None) -> Table:
    name = None if class_id is None else results.names[class_id]
    head = [*cells("Slice", "Images"), *model_cells(list(results.titles.values()))]
    table = Table(f"{f'{name} AP50' if name else 'mAP50'} by condition", [head])
    for index, part in enumerate(results.metrics["slices"]):
        models = part["models"].values()
        values = [own["classes"][name]["ap50"] if name else own["map50"] for own in models]
        marked = _against_baseline(values, [_bounds(own, "map50", name) for own in models])
        table.rows.append([Cell(slice_name(part), pick={"slice": index}), Cell(f"{part['images']:,}"), *marked])
    return table


def confusion_html(results: Results, outcomes: Sequence[Outcomes], conf: float) -> Markup:
    matrices, background = [own.matrix() for own in outcomes], len(results.names)
    used = [i for i in range(background) if any(own[i].any() or own[:, i].any() for own in matrices)] + [background]
    head = [Cell("true ↓"), *(Cell(name) for name in [*(results.names[i] for i in used[:-1]), "missed"])]
    tables = []
    for position, (title, matrix) in enumerate(zip(results.titles.values(), matrices, strict=True)):
        tables.append(Table(f"{title}: confusion at {conf:g}", [head]))
        for true in used:
            row = [Cell(results.names[true] if true < background else "nothing")]
            for guess, total in zip(used, matrix[true, used].tolist(), strict=True):
                shade, pick = total / max(int(matrix[true].sum()), 1), {"cell": [position, true, guess]}
                row.append(
                    Cell(f"{total:,}", pick=pick, shade=shade, style="" if true == guess else "wrong")
                    if total
                    else Cell()
                )
            tables[-1].rows.append(row)
    return render("matrices", tables=tables)
