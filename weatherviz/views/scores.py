"""An evaluation's tables, and its verdict in words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from markupsafe import Markup

from weatherviz.evaluation.outcomes import Outcomes
from weatherviz.evaluation.precision import mean
from weatherviz.evaluation.results import Results
from weatherviz.views.colours import class_colour
from weatherviz.views.html import Cell, Table, cells, count, model_cells, render, scores, signed
from weatherviz.views.verdict import verdict, within_noise


def slice_name(part: dict[str, Any]) -> str:
    return f"{part['column']}: {part['value']}" if part["column"] else part["value"]


def verdicts(results: Results, slice_index: int = 0) -> list[str]:
    baseline, models = results.metrics["baseline"], results.metrics["slices"][slice_index]["models"]
    if (base_score := models[baseline]["map50"]) is None:
        return ["These images have no labels."]
    return [
        verdict(results.titles[name], results.titles[baseline], own["map50"] - base_score, _bounds(own, "map50"))
        for name, own in models.items()
        if name != baseline
    ]


def _bounds(model: dict[str, Any], measure: str) -> list[float] | None:
    return model["gain_intervals"] and model["gain_intervals"][measure]


def _ap50_cells(part: dict[str, Any], class_name: str | None) -> list[Cell]:
    """Each model's AP50 for a class on a slice, or its mAP50."""
    models = part["models"].values()
    if class_name is None:
        return _against_baseline([own["map50"] for own in models], [_bounds(own, "map50") for own in models])
    bounds = [own["gain_intervals"] and own["gain_intervals"]["classes"][class_name] for own in models]
    return _against_baseline([own["classes"][class_name]["ap50"] for own in models], bounds)


def _against_baseline(values: Sequence[float | None], bounds: Sequence[list[float] | None]) -> list[Cell]:
    """Scores, each over the interval of its difference from the baseline."""
    marked = []
    for cell, own in zip(scores(values), bounds, strict=True):
        if own:
            tone = "" if within_noise(own) else " better" if own[0] > 0 else " worse"
            cell = replace(cell, detail=f"{signed(own[0])} to {signed(own[1])}", style=cell.style + tone)
        marked.append(cell)
    return marked


_RATES = ("Precision", "Recall", "F1")
_INTERVALS = (
    "Under a score: the 95% interval of its difference from the baseline, grey where that is within noise. It covers "
    "the choice of images, not the luck of training."
)


def overview(results: Results, slice_index: int, outcomes: Sequence[Outcomes], conf: float) -> Table:
    part = results.metrics["slices"][slice_index]
    models, facts = part["models"].values(), results.metrics["models"].values()

    def fact(key: str, unit: float, digits: int) -> list[Cell]:
        return [Cell(f"{own[key] / unit:.{digits}f}" if key in own else "–") for own in facts]

    strict = _against_baseline([own["map50_95"] for own in models], [_bounds(own, "map50_95") for own in models])
    columns = {"Model": model_cells(results.titles.values()), "mAP50": _ap50_cells(part, None), "mAP50-95": strict}
    rates = np.array([mean(own.rates(), 1) for own in outcomes])
    for name, values in zip(_RATES, rates.T.tolist(), strict=True):
        columns[name] = scores(values)
    for size in ("small", "medium", "large"):
        columns[f"AP {size}"] = scores([own["sizes"][size]["ap50_95"] for own in models])
    columns["Parameters (M)"] = fact("parameters", 1e6, 2)
    columns["GFLOPs"] = fact("gflops", 1, 1)
    columns["Latency (ms)"] = fact("latency_ms", 1, 0)
    devices = ", ".join(dict.fromkeys(own["device"] for own in facts if "device" in own))
    caption = (
        f"{_INTERVALS} Precision, recall and F1 are means over classes at confidence {conf:g}. AP by size is AP50-95."
    )
    title = f"Overall · {slice_name(part)} · {count(part['images'], 'image')}"
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(title, [cells(*columns)], rows, f"{caption} Latency is on {devices}." if devices else caption)


def class_table(results: Results, slice_index: int, outcomes: Sequence[Outcomes], conf: float) -> Table:
    part, measures = results.metrics["slices"][slice_index], ("AP50", "AP50-95", *_RATES)
    head = [
        [Cell(span=2), *(Cell(name, span=len(outcomes)) for name in measures)],
        [*cells("Class", "Labels"), *model_cells(results.titles.values()) * len(measures)],
    ]
    table = Table("Per class", head, caption=f"Precision, recall and F1 are at confidence {conf:g}.")
    rates = np.array([own.rates() for own in outcomes])
    for index, name in enumerate(results.names):
        row = [Cell(name, pick={"class": index}, dot=class_colour(name)), Cell(f"{part['labels'][name]:,}")]
        strict = scores([own["classes"][name]["ap50_95"] for own in part["models"].values()])
        for first, *rest in (_ap50_cells(part, name), strict, *map(scores, rates[:, :, index].T.tolist())):
            row += [replace(first, style=f"{first.style} first"), *rest]
        table.rows.append(row)
    return table


def slice_table(results: Results, class_id: int | None = None) -> Table:
    name = None if class_id is None else results.names[class_id]
    head = [*cells("Slice", "Images"), *model_cells(results.titles.values())]
    table = Table(f"{name} AP50 by condition" if name else "mAP50 by condition", [head])
    for index, part in enumerate(results.metrics["slices"]):
        label = Cell(slice_name(part), pick={"slice": index})
        table.rows.append([label, Cell(f"{part['images']:,}"), *_ap50_cells(part, name)])
    return table


def confusion_html(results: Results, outcomes: Sequence[Outcomes], conf: float) -> Markup:
    """Each model's matrix, without the classes that never occur. A cell's shade is its share of its row."""
    matrices, background = [own.matrix() for own in outcomes], len(results.names)
    used = [i for i in range(background) if any(own[i].any() or own[:, i].any() for own in matrices)]
    names, used = [results.names[i] for i in used], [*used, background]

    def cell(position: int, true: int, guess: int) -> Cell:
        if not (total := int(matrices[position][true, guess])):
            return Cell()
        shade, style = total / matrices[position][true].sum(), "" if true == guess else "wrong"
        return Cell(f"{total:,}", pick={"cell": [position, true, guess]}, shade=shade, style=style)

    tables = []
    for position, title in enumerate(results.titles.values()):
        tables.append(Table(f"{title}: confusion at {conf:g}", [cells("true ↓", *names, "missed")]))
        for true, name in zip(used, [*names, "nothing"], strict=True):
            tables[-1].rows.append([Cell(name), *(cell(position, true, guess) for guess in used)])
    return render("matrices", tables=tables)
