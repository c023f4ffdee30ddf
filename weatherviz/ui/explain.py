"""The Explain tab."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import gradio as gr

from weatherviz.data.photo import Photo
from weatherviz.inference.comparison import Run
from weatherviz.inference.detector import Detector
from weatherviz.options import DEPTHS, METHODS
from weatherviz.ui.common import Common, Shot, Subject
from weatherviz.ui.widgets import QUICK, SLOW, block, hidden_block, picked
from weatherviz.views.blocks import blocks_html
from weatherviz.views.heatmaps import Question, heatmap_panels, legend, question_at
from weatherviz.views.html import notes
from weatherviz.views.panels import Panel, panels_html, photo_style
from weatherviz.views.picture import OPACITY, picture

_ABOUT_IMAGE = (
    "Each map is for all of that model's detections. Click a box to ask about one object. A dashed box is one that "
    "this model missed; a click anywhere else finds the best candidate there."
)
_ABOUT_BOX = "Each map is for that model's best candidate for the chosen object, drawn in white."


Answer = tuple[list[Panel], str]
"""The heatmaps and, for a box, the HTML of what the papers' blocks did there."""


def _request(
    subject: Subject, method: str, depth: str, kind: str, conf: float, iou: float
) -> tuple[Photo, list[Run], Question]:
    asked = Question(subject.box, (kind or None) if subject.box is None else subject.kind, method, depth, conf, iou)
    return replace(subject.shot.photo, shown=subject.shot.photo.seen), subject.shot.select(conf, iou), asked


def _answer(detectors: Sequence[Detector], photo: Photo, runs: list[Run], asked: Question) -> Answer:
    panels = heatmap_panels(detectors, photo, runs, asked)
    if asked.box is None:
        return panels, ""
    readings = [(own.title, own.explainer.inside(photo.seen, asked.box)) for own in detectors]
    return panels, str(blocks_html(photo.seen, asked.box, readings))


def _choice(label: str, names: dict[str, str]) -> gr.Dropdown:
    """The automatic choice differs between the whole image and a box. Each panel names the one it used."""
    choices = [("automatic", ""), *((name, key) for key, name in names.items())]
    return gr.Dropdown(choices, value="", label=label, filterable=False)


def build(common: Common, tab: gr.Tab) -> None:
    new_photo = common.picker()
    style = hidden_block()
    with gr.Row():
        method, depth = _choice("Method", METHODS), _choice("Depth", DEPTHS)
        kind = gr.Dropdown([("all classes", ""), *common.kinds], value="", label="Class")
        opacity = gr.Slider(0, 1, OPACITY, step=0.05, label="Opacity")
    panels = block(
        notes(["Drawing the heatmaps. The first ones take a few seconds."]), elem_id="explain-panels", min_height=120
    )
    with gr.Row():
        whole = gr.Button("Back to the whole image", size="md", min_width=130)
        inputs = [common.subject, method, depth, kind, common.conf, common.iou]

        def save(opacity: float, subject: Subject, *rest: Any) -> tuple[str, bytes]:
            photo, maps = subject.shot.photo, common.compute.call(heatmap_panels, *_request(subject, *rest))
            return f"{PurePath(photo.name).stem}.explain.jpg", picture(photo, maps, opacity)

        common.downloads.button("Save picture", save, [opacity, *inputs])
    inside = block(elem_id="explain-blocks")

    def draw(subject: Subject, *rest: Any) -> tuple[Subject, str, str]:
        photo = subject.shot.photo
        about = notes([f"{photo.name}. {_ABOUT_IMAGE if subject.box is None else _ABOUT_BOX}"])
        maps, readings = common.compute.call(_answer, *_request(subject, *rest))
        return subject, str(panels_html(photo, maps, focus=subject.box) + legend() + about), readings

    def arrive(shot: Shot, subject: Subject, *rest: Any) -> tuple[Any, ...]:
        subject = subject if subject.under == shot.photo.key else Subject(shot, shot.photo.key)
        return str(photo_style(subject.shot.photo)), *draw(subject, *rest)

    def clicked(event: gr.EventData, subject: Subject, *rest: Any) -> tuple[Subject, str, str]:
        return draw(subject.at(picked(event) or {}), *rest)

    def pointed(event: gr.EventData, subject: Subject, *rest: Any) -> Any:
        if asked := question_at(picked(event)["point"], subject.shot.runs):
            return draw(replace(subject, box=asked.box, kind=asked.kind), *rest)
        gr.Info("No model has a candidate there.", duration=3)
        return gr.skip()

    outputs, slow = [common.subject, panels, inside], SLOW | {"show_progress_on": panels}
    for event in (*new_photo, tab.select):
        event(arrive, [common.shot, *inputs], [style, *outputs], **slow)
    gr.on([method.input, depth.input], draw, inputs, outputs, **slow)
    gr.on([panels.click, whole.click, kind.input], clicked, inputs, outputs, **slow)
    panels.select(pointed, inputs, outputs, **slow)
    opacity.change(None, opacity, js="(value) => document.body.style.setProperty('--wv-opacity', value)", **QUICK)
