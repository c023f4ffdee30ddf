"""One photo under worsening weather."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from weatherviz.data.images import Pixels
from weatherviz.inference.comparison import Run, group
from weatherviz.robustness.survival import SEVERITIES, Survival, owners
from weatherviz.views.blocks import thumbnail
from weatherviz.views.charts import Figure, axis, figure, line, points, rule
from weatherviz.views.colours import FALSE_ALARM, model_colour
from weatherviz.views.compare import absent_marks, found_mark
from weatherviz.views.html import Cell, Table
from weatherviz.views.panels import Panel
from weatherviz.views.scores import model_cells


def degraded_panels(clean: Sequence[Run], degraded: Sequence[Run]) -> list[Panel]:
    objects, panels = group(clean), []
    for position, (before, run) in enumerate(zip(clean, degraded, strict=True)):
        had, has = set(owners(before, objects).tolist()), owners(run, objects).tolist()
        marks = [found_mark(run, index) for index in range(len(has))]
        marks = [
            m if own >= 0 else replace(m, text=f"new {m.text}", colour=FALSE_ALARM)
            for m, own in zip(marks, has, strict=True)
        ]
        lost = absent_marks(run, [objects[index] for index in sorted(had - {*has, -1})], "lost")
        total = len(had - {-1})
        note = f"keeps {total - len(lost)} of {total} · loses {len(lost)} · {has.count(-1)} new"
        panels.append(Panel(run.title, model_colour(position), note, f"{run.milliseconds:.0f} ms", marks + lost))
    return panels


def survival_chart(survival: Survival, titles: Sequence[str], kind: str, chosen: int, conf: float) -> Figure:
    """The chosen object in bold, over all the others."""
    traces: list[Figure] = []
    x = points(SEVERITIES)
    for position, (title, confidence) in enumerate(zip(titles, survival.confidence, strict=True)):
        colour, gaps = model_colour(position), np.pad(confidence, ((0, 0), (0, 1)), constant_values=np.nan)
        others = line(
            title, colour, [*x, None] * len(gaps), points(gaps.ravel()), legendgroup=str(position), showlegend=False
        )
        opacity = min(0.3, 1.2 / math.sqrt(len(gaps) + 1))
        traces.insert(0, others | {"opacity": opacity, "hoverinfo": "skip", "line": {"color": colour, "width": 1}})
        if chosen < len(confidence):
            bold = line(title, colour, x, points(confidence[chosen]), legendgroup=str(position), mode="lines+markers")
            traces.append(bold | {"hovertemplate": "%{y:.2f}", "line": {"color": colour, "width": 3}})
    subject = f"{survival.objects[chosen].kind} {chosen + 1} in bold" if survival.objects else "no objects"
    x_axis, y_axis = axis(f"Severity of {kind}"), axis("Confidence", range=[0, 1.02])
    return figure(
        f"Each object's confidence: {subject}",
        traces,
        x_axis,
        y_axis,
        shapes=[rule(y=conf)],
        hovermode="x unified",
        height=400,
    )


def tally_chart(survival: Survival, titles: Sequence[str], kind: str) -> Figure:
    traces = []
    for position, (title, kept, new) in enumerate(zip(titles, survival.kept(), survival.new, strict=True)):
        colour, x = model_colour(position), points(SEVERITIES)
        traces.append(line(title, colour, x, points(kept), legendgroup=str(position)))
        dotted = {"line": {"color": colour, "dash": "dot"}, "showlegend": False}
        traces.append(line(f"{title}, new", colour, x, points(new), legendgroup=str(position)) | dotted)
    x_axis, y_axis = axis(f"Severity of {kind}"), axis("Objects", rangemode="tozero")
    return figure(
        "Objects kept, and new false alarms (dotted)", traces, x_axis, y_axis, hovermode="x unified", height=400
    )


def lost_table(survival: Survival, titles: Sequence[str], seen: Pixels, kind: str, chosen: int) -> Table:
    table = Table(f"Severity of {kind} that loses it", [[Cell("Object"), *model_cells(titles)]])
    for index, (own, lost_at) in enumerate(zip(survival.objects, survival.lost_at().T.tolist(), strict=True)):
        name = Cell(
            f"{own.kind} {index + 1}",
            pick={"object": index},
            image=thumbnail(seen, own.xyxy),
            style="chosen" * (index == chosen),
        )
        texts = ["not found" if value == 0 else "kept" if value == math.inf else f"{value:g}" for value in lost_at]
        best = max(lost_at) if len(set(lost_at)) > 1 else None
        table.rows.append(
            [name, *(Cell(t, style="best" * (value == best)) for t, value in zip(texts, lost_at, strict=True))]
        )
    return table
