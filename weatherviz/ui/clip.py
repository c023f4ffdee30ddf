"""The Compare tab's lower part: the models on a clip."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from weatherviz.data.video import SUFFIXES, Clip
from weatherviz.data.weather import KINDS, MAX_SEVERITY
from weatherviz.errors import InputError
from weatherviz.files import distinct_stems
from weatherviz.ui import storage
from weatherviz.ui.common import Common
from weatherviz.ui.widgets import block, chart, plotted, refusing, reporting
from weatherviz.views.clip import ENDINGS, Treatment, compare_clip, counts_over_time
from weatherviz.views.html import count, notes

MAX_FRAMES = 1800


def build(common: Common) -> None:
    about = (
        f"Up to {MAX_FRAMES:,} frames, a minute at 30 a second, and {storage.MAX_UPLOAD_MB} MB. "
        "It uses the confidence and overlap set above, at 640 px."
    )
    with gr.Accordion("Compare on a video clip", open=False):
        with gr.Row(equal_height=False):
            upload = gr.File(label="Clip", file_types=sorted(SUFFIXES), height=170, elem_id="clip-upload")
            with gr.Column(scale=2):
                with gr.Row():
                    kind = gr.Dropdown([("none", ""), *KINDS], value="", label="Added weather", filterable=False)
                    severity = gr.Slider(0, MAX_SEVERITY, 2, step=0.1, label="Severity")
                    aerial = gr.Checkbox(label="The camera looks down", info="Fog is then even")
                with gr.Row():
                    start, cancel = gr.Button("Run", variant="primary", size="md"), gr.Button("Stop", size="md")
                status = block(notes([about]), elem_id="clip-status")
        with gr.Column(visible=False) as result:
            video = gr.Video(show_label=False, interactive=False, buttons=["download"], elem_id="clip-result")
            with gr.Row(equal_height=False):
                counts, files = chart(), gr.File(label="Files", interactive=False, elem_id="clip-files")

    def run(
        file: str | None, conf: float, iou: float, kind: str, severity: float, aerial: bool
    ) -> Iterator[dict[Any, Any]]:
        yield {result: gr.Column(visible=False)}
        with refusing():
            if not file:
                raise InputError("Upload a clip first.")
            if (clip := Clip.open(Path(file), Path(file).name)).count > MAX_FRAMES:
                raise InputError(
                    f"{clip.name} is too long: it has {clip.count:,} frames, and the limit is {MAX_FRAMES:,}."
                )
        stem = storage.new_folder() / distinct_stems([clip.path.stem])[0]
        treatment = Treatment(conf, iou, {kind: severity} if kind else {}, aerial)
        frames = yield from reporting(common.compute.job(compare_clip, clip, stem, treatment, MAX_FRAMES), status)
        paths = [f"{stem}{ending}" for ending in ENDINGS]
        yield {
            result: gr.Column(visible=True),
            video: paths[0],
            counts: plotted(counts_over_time(Path(paths[2]), [detector.title for detector in common.detectors])),
            files: paths,
            status: str(notes([f"{clip.name}: {count(frames, 'frame')}."])),
        }

    inputs, outputs = [upload, common.conf, common.iou, kind, severity, aerial], [result, video, counts, files, status]
    running = start.click(run, inputs, outputs, show_progress="hidden", concurrency_limit=1)
    cancel.click(lambda: str(notes(["Stopped.", about])), None, status, cancels=running)
