"""Several models' detections on one photo."""

from collections import Counter
from collections.abc import Sequence

from weatherviz.inference.comparison import FLOOR, Run, Sighting, group
from weatherviz.views.charts import Figure, axis, bars, figure
from weatherviz.views.colours import class_colour, model_colour
from weatherviz.views.html import count
from weatherviz.views.panels import Mark, Panel


def found_mark(run: Run, index: int) -> Mark:
    label = run.names[run.found.class_id[index]]
    return Mark(run.found.xyxy[index], f"{label} {run.found.confidence[index]:.2f}", class_colour(label), label)


def absent_marks(run: Run, objects: Sequence[Sighting], word: str = "missed") -> list[Mark]:
    """Dashed boxes for objects that a run did not find, with the score that it did give each."""
    scores = (f"{score:.2f}" if score else f"<{FLOOR}" for score in run.scores(objects))
    return [
        Mark(own.xyxy, f"{word} {own.kind} {score}", class_colour(own.kind), own.kind, "dashed")
        for own, score in zip(objects, scores, strict=True)
    ]


def object_marks(runs: Sequence[Run], position: int, objects: Sequence[Sighting]) -> list[Mark]:
    """One run's view of some objects: its own box, or a dashed one where it has none."""
    run = runs[position]
    found = [found_mark(run, own.boxes[position]) for own in objects if position in own.boxes]
    return found + absent_marks(run, [own for own in objects if position in own.missed_by])


def comparison_panels(runs: Sequence[Run], *, only_disputed: bool = False) -> list[Panel]:
    disputed = [own for own in group(runs) if own.missed_by] if only_disputed else []
    panels = []
    for position, run in enumerate(runs):
        if only_disputed:
            marks = object_marks(runs, position, disputed)
            missed = sum(mark.style == "dashed" for mark in marks)
            note = f"finds {len(marks) - missed}, misses {missed}"
        else:
            marks, note = [found_mark(run, index) for index in range(len(run.found))], count(len(run.found), "object")
        panels.append(
            Panel(run.title, model_colour(position), f"{note} · {run.device}", f"{run.milliseconds:.0f} ms", marks)
        )
    return panels


def agreement(runs: Sequence[Run]) -> str:
    if not (objects := group(runs)):
        best = max(run.candidates.confidence.max(initial=0) for run in runs)
        return "No model finds anything" + (f" here; the best candidate scores {best:.2f}." if best else ".")
    disputed = sum(bool(own.missed_by) for own in objects)
    return f"{count(len(objects), 'object')}: the models agree on {len(objects) - disputed} and disagree on {disputed}."


def counts_chart(runs: Sequence[Run]) -> Figure:
    counts = [Counter(run.kinds(run.found).tolist()) for run in runs]
    kinds = [kind for kind, _ in sum(counts, Counter()).most_common()]
    labelled = {"texttemplate": "%{y}", "textposition": "outside", "cliponaxis": False}
    traces = [bars(i, run.title, kinds, [counts[i][kind] for kind in kinds]) | labelled for i, run in enumerate(runs)]
    return figure(
        "Detections per class", traces, axis(type="category", showgrid=False), axis(showticklabels=False), height=280
    )
