"""Where the Evaluate tab's results come from: scoring a data set, or reopening a saved result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from weatherviz.classes import parse_mapping
from weatherviz.data.archive import MAX_UNPACKED_GB
from weatherviz.data.dataset import Split
from weatherviz.data.folder import ALL, SPLITS, Folder
from weatherviz.data.reader import read_split
from weatherviz.errors import InputError
from weatherviz.evaluation.results import FILE, Results
from weatherviz.evaluation.run import evaluation
from weatherviz.evaluation.trial import Trial
from weatherviz.inference.detector import Detector
from weatherviz.ui import storage
from weatherviz.ui.common import Common
from weatherviz.ui.widgets import block, refusing, reporting
from weatherviz.views.html import notes
from weatherviz.work import Job

MAX_IMAGES = 10_000


@dataclass(frozen=True, eq=False)
class Evaluated:
    """Results, and the data set that holds their images if it is at hand."""

    results: Results
    folder: Folder | None

    def __deepcopy__(self, _: object) -> "Evaluated":
        return self


def _evaluation(detectors: Sequence[Detector], split: Split, mapping: str) -> Job[Results]:
    return evaluation(Trial(split, detectors, {}, parse_mapping(mapping)))


def build(common: Common, evaluated: gr.State) -> list[Any]:
    """Returns the events after which `evaluated` is new."""
    uploaded = gr.State()
    waiting = (
        f"Press Score for {common.data.name}, or upload another data set." if common.data else "Upload a zip to begin."
    )
    with gr.Accordion("Score your own data set, or reopen a saved result", open=False), gr.Row(equal_height=False):
        upload = gr.File(label="Data set (zip)", file_types=[".zip"], height=170, elem_id="dataset-upload")
        with gr.Column(scale=2):
            with gr.Row():
                split = gr.Dropdown(
                    [("test, else val, else all", ""), *SPLITS, ALL], value="", label="Split", filterable=False
                )
                mapping = gr.Textbox(
                    label="Map classes", placeholder="rider=person, tricycle=motorcycle", max_lines=1, scale=2
                )
            formats = "YOLO, Pascal VOC, COCO, VisDrone, ExDark or UAVDT"
            limits = f"{storage.MAX_UPLOAD_MB} MB, {MAX_UNPACKED_GB} GB unpacked and {MAX_IMAGES:,} images"
            found = block(
                notes([waiting, f"{formats}; up to {limits}."]),
                elem_id="dataset-summary",
            )
            with gr.Row():
                start, cancel = gr.Button("Score", variant="primary", size="md"), gr.Button("Cancel", size="md")
            status = block(elem_id="dataset-status")
        saved = gr.File(label=f"Saved result ({FILE})", file_types=[".npz"], height=170, elem_id="result-upload")

    def trial(folder: Folder | None, split: str, mapping: str) -> Trial:
        if (folder := folder or common.data) is None:
            raise InputError("Upload a data set first.")
        if not folder.root.exists():
            raise InputError("That upload has expired; send it again.")
        return Trial(read_split(folder, split or None), common.detectors, {}, parse_mapping(mapping))

    def check(*values: Any) -> str:
        try:
            ready = trial(*values)
        except InputError as error:
            return str(notes([str(error)], "Not ready to score"))
        return str(notes([ready.split.summary(), *ready.notes], "Ready to score"))

    def unpack(path: str) -> Iterator[Folder | None]:
        yield None  # If this zip is refused, Score must not run on the one before.
        with refusing():
            if len((folder := Folder(Path(path), storage.new_folder())).images) > MAX_IMAGES:
                raise InputError(f"{folder.name} has more than {MAX_IMAGES:,} images; use `weatherviz evaluate`.")
        yield folder

    def score(*values: Any) -> Iterator[dict[Any, Any]]:
        with refusing():
            ready = trial(*values)
            yield {found: str(notes([ready.split.summary(), *ready.notes], "Ready to score"))}
            results = yield from reporting(common.compute.job(_evaluation, ready.split, values[-1]), status)
        yield {evaluated: Evaluated(results, ready.split.folder), status: str(notes(["Done. The results are below."]))}

    def reopen(path: str, folder: Folder | None) -> Evaluated:
        with refusing():
            return Evaluated(Results.open(Path(path)), folder or common.data)

    inputs = [uploaded, split, mapping]
    upload.upload(unpack, upload, uploaded, show_progress_on=found).then(check, inputs, found)
    upload.clear(lambda: None, None, uploaded).then(check, inputs, found)
    gr.on([split.input, mapping.submit, mapping.blur], check, inputs, found, show_progress="minimal")
    scoring = start.click(score, inputs, [evaluated, found, status], show_progress="hidden", concurrency_limit=1)
    cancel.click(lambda: str(notes(["Stopped. Press Score to go on from here."])), None, status, cancels=scoring)
    return [scoring.success, saved.upload(reopen, [saved, uploaded], evaluated).success]
