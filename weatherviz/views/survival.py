"""One photo under worsening weather."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from weatherviz.data.images import Pixels
from weatherviz.inference.comparison import Run, group
from weatherviz.robustness.survival import SEVERITIES, Survival, owners
from weatherviz.views.blocks import thumbnail
from weatherviz.views.charts import BACKDROP, Figure, axis, figure, line, points, rule
from weatherviz.views.colours import FALSE_ALARM, model_colour
from weatherviz.views.compare import absent_marks, found_mark
from weatherviz.views.html import Cell, Table, model_cells
from weatherviz.views.panels import Panel


def degraded_panels(clean: Sequence[Run], degraded: Sequence[Run]) -> list[Panel]:
    objects, panels = group(clean), []
    for position, (before, run) in enumerate(zip(clean, degraded, strict=True)):
        had, has = set(owners(before, objects).tolist()) - {-1}, owners(run, objects).tolist()
        lost = absent_marks(run, [objects[index] for index in sorted(had - set(has))], "lost")
        marks = []
        for index, owner in enumerate(has):
            mark = found_mark(run, index)
            marks.append(mark if owner >= 0 else replace(mark, text=f"new {mark.text}", colour=FALSE_ALARM))
        note = f"keeps {len(had) - len(lost)} of {len(had)} · loses {len(lost)} · {has.count(-1)} new"
        panels.append(Panel(run.title, model_colour(position), note, f"{run.milliseconds:.0f} ms", marks + lost))
    return panels


def survival_chart(survival: Survival, titles: Sequence[str], kind: str, chosen: int, conf: float) -> Figure:
    """The chosen object in bold, over all the others."""
    severities, faint, bold = points(SEVERITIES), [], []
    for position, (title, confidence) in enumerate(zip(titles, survival.confidence, strict=True)):
        # All the objects make one trace, with a gap after each.
        gapped = np.pad(confidence, ((0, 0), (0, 1)), constant_values=np.nan)
        others = line(position, title, [*severities, None] * len(gapped), points(gapped.ravel()), width=1)
        faint.append(others | BACKDROP | {"opacity": min(0.3, 1.2 / math.sqrt(len(gapped) + 1))})
        if chosen < len(confidence):
            bold.append(line(position, title, severities, points(confidence[chosen]), 3) | {"mode": "lines+markers"})
    subject = f"{survival.objects[chosen].kind} {chosen + 1} in bold" if survival.objects else "no objects"
    x, y = axis(f"Severity of {kind}"), axis("Confidence", range=[0, 1.02], hoverformat=".2f")
    return figure(f"Confidence: {subject}", faint + bold, x, y, shapes=[rule(y=conf)], height=400)


def tally_chart(survival: Survival, titles: Sequence[str], kind: str) -> Figure:
    severities, traces = points(SEVERITIES), []
    for position, (title, kept, new) in enumerate(zip(titles, survival.kept(), survival.new, strict=True)):
        traces.append(line(position, title, severities, points(kept)))
        traces.append(line(position, f"{title}, new", severities, points(new), dash="dot") | {"showlegend": False})
    x, y = axis(f"Severity of {kind}"), axis("Objects", rangemode="tozero")
    return figure("Kept, and new false alarms (dotted)", traces, x, y, height=400)


def lost_table(survival: Survival, titles: Sequence[str], seen: Pixels, kind: str, chosen: int) -> Table:
    table = Table(f"Severity of {kind} that loses it", [[Cell("Object"), *model_cells(titles)]])
    words = {0: "not found", math.inf: "kept"}
    for index, (own, lost_at) in enumerate(zip(survival.objects, survival.lost_at().T.tolist(), strict=True)):
        name = Cell(f"{own.kind} {index + 1}", pick={"object": index}, image=thumbnail(seen, own.xyxy))
        best = max(lost_at) if len(set(lost_at)) > 1 else None
        row = [Cell(words.get(value, f"{value:g}"), style="best" if value == best else "") for value in lost_at]
        table.rows.append([replace(name, style="chosen") if index == chosen else name, *row])
    return table
