"""The Compare tab."""

from pathlib import PurePath
from typing import Any

import gradio as gr

from weatherviz.files import json_bytes
from weatherviz.options import IOU
from weatherviz.ui.common import FIRST_CONF, Common, Shot, Subject
from weatherviz.ui.widgets import QUICK, block, chart, hidden_block, plotted
from weatherviz.views.compare import agreement, comparison_panels, counts_chart
from weatherviz.views.html import notes
from weatherviz.views.panels import panels_html, photo_style
from weatherviz.views.picture import picture


def _draw(shot: Shot, conf: float, iou: float, kinds: list[str], only_disputed: bool) -> tuple[str, Any]:
    photo, runs = shot.photo, shot.select(conf, iou, kinds)
    hint = "Dashed boxes are misses." if only_disputed else "Click a box to see why; pinch or Ctrl+scroll to zoom."
    summary = notes([f"{photo.name}, {photo.size_wh[0]} × {photo.size_wh[1]}. {agreement(runs)} {hint}"])
    return str(panels_html(photo, comparison_panels(runs, only_disputed=only_disputed)) + summary), plotted(
        counts_chart(runs)
    )


def _picture(shot: Shot, conf: float, iou: float, kinds: list[str], only_disputed: bool) -> tuple[str, bytes]:
    panels = comparison_panels(shot.select(conf, iou, kinds), only_disputed=only_disputed)
    return f"{PurePath(shot.photo.name).stem}.compare.jpg", picture(shot.photo, panels)


def _detections(shot: Shot, conf: float, iou: float, kinds: list[str], _: bool) -> tuple[str, bytes]:
    records = [record for run in shot.select(conf, iou, kinds) for record in run.records(shot.photo)]
    return "detections.json", json_bytes(records)


def build(common: Common, tab: gr.Tab) -> None:
    new_photo = common.picker()
    style = hidden_block(photo_style(common.first.photo))
    first_panels, first_chart = _draw(common.first, FIRST_CONF, IOU, common.kinds, False)
    with gr.Row():
        common.conf.render()
        common.iou.render()
        only_disputed = gr.Checkbox(label="Only where the models disagree", info="Misses are dashed", min_width=280)
    panels = block(first_panels, elem_id="compare-panels")
    with gr.Row(equal_height=False):
        with gr.Column():
            kinds = gr.CheckboxGroup(common.kinds, value=common.kinds, label="Classes", show_select_all=True)
            inputs = [common.shot, common.conf, common.iou, kinds, only_disputed]
            with gr.Row():
                common.downloads.button("Save picture", _picture, inputs)
                common.downloads.button("Save JSON", _detections, inputs)
                explain = gr.Button("Open in Explain", size="md", min_width=130)
        counts = chart(first_chart)

    gr.on([control.change for control in inputs[1:]], _draw, inputs, [panels, counts], **QUICK)
    for event in (*new_photo, tab.select):
        event(
            lambda shot, *rest: (str(photo_style(shot.photo)), *_draw(shot, *rest)),
            inputs,
            [style, panels, counts],
            **QUICK,
        )
    for event in (panels.click, explain.click):
        common.explains(event, lambda _, shot: Subject(shot, shot.photo.key), [])
