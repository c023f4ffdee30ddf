"""The Robustness tab's lower half: a measured sweep over a data set."""

from typing import Any

import gradio as gr

from weatherviz.files import json_bytes
from weatherviz.robustness.sweep import FILE
from weatherviz.ui.common import Common
from weatherviz.ui.widgets import QUICK, block, chart, picked, plotted
from weatherviz.views.html import count, notes, render
from weatherviz.views.report import sweep_report
from weatherviz.views.sweep import measures, sweep_chart, sweep_table, sweep_verdicts, training_notes


def build(common: Common, sweep: dict[str, Any]) -> None:
    heading = f"Accuracy on {sweep['dataset']}, split {sweep['split']}, {count(sweep['images'], 'image')}"
    about = [*sweep["notes"], *training_notes(sweep)]
    block(notes(about, heading) + render("verdicts", lines=sweep_verdicts(sweep)), elem_classes="wv-section")
    with gr.Row():
        kind = gr.Radio(sweep["kinds"], value=sweep["kinds"][0], label="Kind", scale=3)
        measure = gr.Dropdown(list(measures(sweep)), value="mAP50", label="Measure")
    with gr.Row(equal_height=False):
        curve = chart(plotted(sweep_chart(sweep, sweep["kinds"][0])))
        table = block(sweep_table(sweep).html(), elem_id="sweep-table", min_width=320, scale=1)
    with gr.Row():
        common.downloads.button("Save report", lambda: ("robustness.html", sweep_report(sweep).encode()), [])
        common.downloads.button("Save JSON", lambda: (FILE, json_bytes(sweep)), [])

    def draw(kind: str, measure: str) -> tuple[Any, str]:
        return plotted(sweep_chart(sweep, kind, measure)), str(sweep_table(sweep, measure).html())

    def choose(event: gr.EventData) -> str:
        return picked(event)["kind"]

    gr.on([kind.change, measure.change], draw, [kind, measure], [curve, table], **QUICK)
    table.click(choose, None, kind, **QUICK)
