"""The Compare tab."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import gradio as gr
import numpy as np

from weatherviz.data.images import INPUT_SIDE
from weatherviz.data.photo import Photo
from weatherviz.files import json_bytes
from weatherviz.inference.comparison import Run, run_photo
from weatherviz.inference.detector import Detector
from weatherviz.options import IOU
from weatherviz.ui import clip
from weatherviz.ui.common import FIRST_CONF, Common, Shot, Subject
from weatherviz.ui.widgets import QUICK, SLOW, block, chart, hidden_block, plotted
from weatherviz.views.compare import agreement, comparison_panels, counts_chart
from weatherviz.views.html import notes
from weatherviz.views.panels import panels_html, photo_style
from weatherviz.views.picture import picture

SIZES = {320: "320 px", 640: "640 px", 1280: "1280 px, in tiles", 1920: "1920 px, in tiles"}
"""Tiles stand in for large inputs, which would each cost the server a compiled network of their own."""


def _look(detectors: Sequence[Detector], photo: Photo, size: int) -> list[Run]:
    return run_photo([detector.at(size, tiled=size > INPUT_SIDE) for detector in detectors], photo)


def _panels(shot: Shot, conf: float, iou: float, kinds: list[str], only_disputed: bool) -> str:
    photo, runs = shot.photo, shot.select(conf, iou, kinds)
    hint = "Dashed boxes are misses." if only_disputed else "Click a box to see why; pinch or Ctrl+scroll to zoom."
    summary = notes([f"{photo.name}, {photo.size_wh[0]} × {photo.size_wh[1]}. {agreement(runs)} {hint}"])
    return str(panels_html(photo, comparison_panels(runs, only_disputed=only_disputed)) + summary)


def _counts(shot: Shot, conf: float, iou: float, kinds: list[str], _: bool) -> Any:
    return plotted(counts_chart(shot.select(conf, iou, kinds)))


def _picture(shot: Shot, conf: float, iou: float, kinds: list[str], only_disputed: bool) -> tuple[str, bytes]:
    panels = comparison_panels(shot.select(conf, iou, kinds), only_disputed=only_disputed)
    return f"{PurePath(shot.photo.name).stem}.compare.jpg", picture(shot.photo, panels)


def _detections(shot: Shot, conf: float, iou: float, kinds: list[str], _: bool) -> tuple[str, bytes]:
    records = [record for run in shot.select(conf, iou, kinds) for record in run.records(shot.photo)]
    return "detections.json", json_bytes(records)


def build(common: Common, tab: gr.Tab) -> None:
    new_photo = common.picker()
    sized = gr.State(common.first)  # The visitor's photo at the size chosen here.
    style = hidden_block(photo_style(common.first.photo))
    first = (common.first, FIRST_CONF, IOU, common.kinds, False)
    with gr.Row():
        common.conf.render()
        common.iou.render()
        choices = [(name, side) for side, name in SIZES.items()]
        size = gr.Dropdown(choices, value=INPUT_SIDE, label="Input size", filterable=False, min_width=200)
        only_disputed = gr.Checkbox(label="Only where the models disagree", info="Misses are dashed", min_width=280)
    panels = block(_panels(*first), elem_id="compare-panels")
    with gr.Row(equal_height=False):
        with gr.Column():
            kinds = gr.CheckboxGroup(common.kinds, value=common.kinds, label="Classes", show_select_all=True)
            inputs = [sized, common.conf, common.iou, kinds, only_disputed]
            with gr.Row():
                common.downloads.button("Save picture", _picture, inputs)
                common.downloads.button("Save JSON", _detections, inputs)
                explain = gr.Button("Open in Explain", size="md", min_width=130)
        counts = chart(_counts(*first))
    clip.build(common)

    def arrive(shot: Shot, size: int, known: Shot, *rest: Any) -> tuple[Any, ...]:
        if size != shot.size:
            same = (known.photo, known.size) == (shot.photo, size)
            shot = known if same else Shot(shot.photo, common.compute.call(_look, shot.photo, size), size)
        return shot, str(photo_style(shot.photo)), _panels(shot, *rest)

    def subject(pick: dict[str, Any], shot: Shot, known: Shot) -> Subject:
        if known.size == INPUT_SIDE or "box" not in pick:
            return Subject(shot, shot.photo.key)
        window, box = known.photo.window(known.size, np.array(pick["box"], float))
        return Subject(common.shoot(window), shot.photo.key).at(pick | {"box": box})

    arriving = (arrive, [common.shot, size, *inputs], [sized, style, panels])
    for drawn in (
        gr.on([control.change for control in inputs[1:]], _panels, inputs, panels, **QUICK),
        *(event(*arriving, **QUICK) for event in (*new_photo, tab.select)),
        size.input(*arriving, show_progress_on=panels, **SLOW),
    ):
        # The chart lies below the fold, and takes the browser longer than the panels.
        drawn.then(_counts, inputs, counts, **QUICK)
    for event in (panels.click, explain.click):
        common.explains(event, subject, [sized])
