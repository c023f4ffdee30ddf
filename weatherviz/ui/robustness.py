"""The Robustness tab's upper half: one photo under worsening weather."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from typing import Any

import gradio as gr

from weatherviz.data.images import INPUT_SIDE
from weatherviz.data.photo import Photo
from weatherviz.data.weather import KINDS, MAX_SEVERITY
from weatherviz.inference.comparison import Run
from weatherviz.robustness.survival import Survival, climb
from weatherviz.ui.common import Common, Shot, Subject
from weatherviz.ui.compute import CALL_SECONDS
from weatherviz.ui.widgets import QUICK, SLOW, block, chart, picked, plotted, reporting
from weatherviz.views.html import notes
from weatherviz.views.panels import Panel, panels_html, photo_style
from weatherviz.views.survival import degraded_panels, lost_table, survival_chart, tally_chart

_FIRST = {"fog": 2.0}
_CONSISTENCY = (
    "This needs no labels, so it measures consistency with the clean image, not accuracy. Dashed boxes are lost, and "
    "red ones are new. Click a box to see why."
)


@dataclass(frozen=True, eq=False)
class _Ladder:
    key: tuple[str, str, bool]
    rungs: list[Sequence[Run]]


def build(common: Common, tab: gr.Tab) -> None:
    arrivals = [*common.picker(), tab.select]
    aerial = _build_sliders(common, arrivals)
    _build_survival(common, arrivals, aerial)


def _build_sliders(common: Common, arrivals: list[Any]) -> gr.Checkbox:
    with gr.Row(equal_height=False):
        with gr.Column(scale=3), gr.Row():
            sliders = [
                gr.Slider(0, MAX_SEVERITY, _FIRST.get(kind, 0), step=0.1, label=kind.title(), min_width=165)
                for kind in KINDS
            ]
            aerial = gr.Checkbox(label="Aerial view", info="All is equally far away", min_width=165)
        with gr.Column(scale=2):
            pair = block(elem_classes="wv-small")
    panels = block(elem_id="robustness-panels", min_height=120)
    explain = gr.Button("Open the degraded image in Explain", size="md")
    degraded = gr.State()

    def weather(shot: Shot, conf: float, iou: float, aerial: bool, *severities: float) -> tuple[Shot, str, str]:
        chosen = {kind: severity for kind, severity in zip(KINDS, severities, strict=True) if severity}
        name = "-".join([PurePath(shot.photo.name).stem, *(f"{kind}{severity:g}" for kind, severity in chosen.items())])
        before = Photo.open(shot.photo.seen, shot.photo.name, INPUT_SIDE)
        after = common.shoot(replace(before.degraded(chosen, aerial=aerial), name=f"{name}.jpg"))
        shown = degraded_panels(shot.select(conf, iou), after.select(conf, iou))
        models = photo_style(after.photo) + panels_html(after.photo, shown, view=shot.photo.key) + notes([_CONSISTENCY])
        plain = panels_html(after.photo, [Panel("Before", photo=before), Panel("After")], view=shot.photo.key)
        return after, str(models), str(photo_style(before) + plain)

    inputs, outputs = [common.shot, common.conf, common.iou, aerial, *sliders], [degraded, panels, pair]
    gr.on([control.change for control in inputs[3:]], weather, inputs, outputs, **QUICK)
    for event in arrivals:
        event(weather, inputs, outputs, **QUICK)
    for event in (panels.click, explain.click):
        common.explains(event, lambda _, shot, after: Subject(after or shot, shot.photo.key), [degraded])
    return aerial


def _build_survival(common: Common, arrivals: list[Any], aerial: gr.Checkbox) -> None:
    kind = gr.Radio(KINDS, value=KINDS[0], label="Follow each object through one kind alone, from severity 0 to 5")
    status = block(min_height=20)
    with gr.Row(equal_height=False):
        table = block(elem_id="survival-table", elem_classes="wv-limited", min_width=380, scale=1)
        confidences, tally = chart(), chart()
    ladder = gr.State()

    def draw(shot: Shot, ladder: _Ladder, conf: float, iou: float, chosen: int = 0) -> dict[Any, Any]:
        survival = Survival.of([[run.select(conf, iou) for run in rung] for rung in ladder.rungs])
        titles, kind = [run.title for run in shot.runs], ladder.key[1]
        return {
            table: str(lost_table(survival, titles, shot.photo.seen, kind, chosen).html()),
            confidences: plotted(survival_chart(survival, titles, kind, chosen, conf)),
            tally: plotted(tally_chart(survival, titles, kind)),
        }

    def follow(
        shot: Shot, known: _Ladder | None, conf: float, iou: float, kind: str, aerial: bool
    ) -> Iterator[dict[Any, Any]]:
        if known is None or known.key != (shot.photo.key, kind, aerial):
            job = common.compute.job(
                partial(climb, aerial=aerial), shot.photo.seen, shot.runs, kind, seconds=CALL_SECONDS
            )
            rungs = yield from reporting(job, status)
            known = _Ladder((shot.photo.key, kind, aerial), rungs)
        yield {ladder: known, status: ""} | draw(shot, known, conf, iou)

    def choose(event: gr.EventData, *values: Any) -> dict[Any, Any]:
        return draw(*values, chosen=picked(event)["object"])  # type: ignore[misc]

    inputs, drawn = [common.shot, ladder, common.conf, common.iou], [table, confidences, tally]
    for event in (*arrivals, kind.input, aerial.input):
        # One at a time, in order, so that an earlier photo's answer cannot arrive after a later one's.
        event(
            follow,
            [*inputs, kind, aerial],
            [ladder, status, *drawn],
            concurrency_id="survival",
            concurrency_limit=1,
            **SLOW | {"show_progress": "hidden"},
        )
    table.click(choose, inputs, drawn, **QUICK)
