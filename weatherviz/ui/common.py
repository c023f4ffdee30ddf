"""What the tabs share: the models, the visitor's photo and thresholds, and the way from one tab to Explain."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import gradio as gr
import numpy as np

from weatherviz.classes import canonical
from weatherviz.data.folder import Folder
from weatherviz.data.images import INPUT_SIDE, MAX_MEGAPIXELS
from weatherviz.data.photo import Photo
from weatherviz.inference.comparison import FLOOR, Run, run_models
from weatherviz.inference.detector import Detector, load
from weatherviz.options import IOU
from weatherviz.ui.compute import Compute, Gpu, in_process
from weatherviz.ui.examples import find_examples
from weatherviz.ui.widgets import SLOW, Downloads, block, picked, refusing
from weatherviz.views.html import render

FIRST_CONF = 0.15
"""Below `detect`'s default, since the shipped weights give low scores to all but cars."""


@dataclass(frozen=True, eq=False)
class Shot:
    """A photo and each model's candidates on it."""

    photo: Photo
    runs: list[Run]
    size: int = INPUT_SIDE

    def __deepcopy__(self, _: object) -> "Shot":
        """A shot never changes, so each visitor can start from the same one."""
        return self

    def select(self, conf: float, iou: float, kinds: list[str] | None = None) -> list[Run]:
        return [run.select(conf, iou, kinds) for run in self.runs]


@dataclass(frozen=True, eq=False)
class Subject:
    """What the Explain tab shows. It gives way to the visitor's photo once that is no longer the one called `under`."""

    shot: Shot
    under: str
    box: np.ndarray | None = None
    kind: str | None = None

    def at(self, pick: dict[str, Any]) -> "Subject":
        """The same photo, with the box that was clicked, or with none."""
        box = np.array(pick["box"], float) if "box" in pick else None
        return replace(self, box=box, kind=canonical(pick.get("kind", "")) or None)


def _on_cpu(detectors: list[Detector]) -> list[Detector]:
    """ZeroGPU lends its GPU only to a visitor's request."""
    copies = [load(detector.weights.path, "torch", "cpu") for detector in detectors]
    for own, detector in zip(copies, detectors, strict=True):
        own.name, own.title = detector.name, detector.title
    return copies


class Common:
    """Built inside the page's `gr.Blocks`. Per-visitor values live in `gr.State`, never on this object."""

    tabs: gr.Tabs

    def __init__(self, detectors: list[Detector], data: Folder | None, gpu: Gpu) -> None:
        self.detectors, self.data, self.examples = detectors, data, find_examples(data)
        self.kinds = list(dict.fromkeys(canonical(name) for detector in detectors for name in detector.names))
        self.compute, photo = Compute(detectors, gpu), Photo.open(self.examples[0].load(), self.examples[0].name)
        self.first = Shot(photo, run_models(detectors if gpu is in_process else _on_cpu(detectors), photo.seen))
        self.shot = gr.State(self.first)
        self.subject = gr.State(Subject(self.first, self.first.photo.key))
        self.conf = gr.Slider(FLOOR, 0.95, FIRST_CONF, step=0.01, label="Confidence", min_width=240, render=False)
        self.iou = gr.Slider(0.1, 0.95, IOU, step=0.05, label="Overlap allowed (IoU)", min_width=240, render=False)
        self.downloads = Downloads()

    def shoot(self, photo: Photo) -> Shot:
        return Shot(photo, self.compute.call(run_models, photo.seen))

    def picker(self) -> list[Any]:
        """An upload box and the examples. Returns the events after which `shot` is new."""
        with gr.Row(equal_height=False):
            upload = gr.Image(
                type="filepath",
                image_mode=None,
                sources=["upload", "clipboard", "webcam"],
                webcam_options=gr.WebcamOptions(mirror=False),
                placeholder=f"Drop or choose a photo, up to {MAX_MEGAPIXELS} MP",
                show_label=False,
                buttons=[],
                min_width=300,
                elem_classes="wv-upload",
            )
            with gr.Column(scale=2, min_width=300):
                examples = block(render("examples", examples=[(own.caption, own.thumbnail) for own in self.examples]))

        def uploaded(file: dict[str, Any] | None) -> Any:
            if not file:
                return gr.skip()
            with refusing():
                return self.shoot(Photo.open(file["path"], str(file.get("orig_name") or "photo")))

        def chosen(event: gr.EventData) -> Shot:
            example = self.examples[picked(event)["example"]]
            with refusing():
                return self.shoot(Photo.open(example.load(), example.name))

        # Without preprocessing, our decoder gets the file as it was sent, and is the one to name any fault.
        options = SLOW | {"trigger_mode": "multiple", "preprocess": False, "show_progress_on": upload}
        sent = upload.input(uploaded, upload, self.shot, **options)
        # Empty the box for the next photo, once this one is on its way.
        upload.input(None, None, upload, js="() => new Promise((done) => setTimeout(done, 50, null))")
        return [sent.success, examples.click(chosen, None, self.shot, **SLOW).success]

    def explains(self, trigger: Any, make: Callable[..., Subject], inputs: list[Any]) -> None:
        """On an event, open the Explain tab at the subject that `make(pick, shot, *inputs)` returns."""

        def go(event: gr.EventData, *values: Any) -> tuple[Subject, gr.Tabs]:
            with refusing():
                subject = make(pick := picked(event) or {}, *values)
                return subject.at(pick) if subject.box is None else subject, gr.Tabs(selected="explain")

        trigger(go, [self.shot, *inputs], [self.subject, self.tabs], show_progress="hidden")
