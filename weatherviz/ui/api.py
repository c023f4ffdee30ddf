"""The page's public endpoints. Gradio's "Use via API" page shows these docstrings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
from PIL import Image

from weatherviz.data import weather
from weatherviz.data.images import INPUT_SIDE, Pixels, read_image, read_size
from weatherviz.data.photo import Photo
from weatherviz.errors import InputError
from weatherviz.inference.comparison import run_photo
from weatherviz.inference.detector import Detector
from weatherviz.options import CONF, DEPTHS, METHODS
from weatherviz.ui import storage
from weatherviz.ui.common import Common
from weatherviz.ui.widgets import refusing

MAX_RETURNED_MEGAPIXELS = 16


def _detect(detectors: Sequence[Detector], position: int, photo: Photo, conf: float) -> list[dict[str, Any]]:
    (run,) = run_photo([detectors[position]], photo, conf, floor=conf)
    return [{key: own[key] for key in ("label", "confidence", "xyxy")} for own in run.records(photo)]


def _explain(detectors: Sequence[Detector], position: int, *args: Any) -> np.ndarray:
    return (255 * detectors[position].explain(*args)).round().astype(np.uint8)


def _sent(file: str | None) -> Path:
    if not file:
        raise InputError("Send a photo.")
    return Path(file)


def _read_returnable(file: str) -> Pixels:
    path = _sent(file)
    if np.prod(read_size(path, path.name)) > MAX_RETURNED_MEGAPIXELS * 1e6:
        raise InputError(f"{path.name} is over this endpoint's limit of {MAX_RETURNED_MEGAPIXELS} megapixels.")
    return read_image(path, path.name)


def _png(values: np.ndarray, name: str) -> str:
    Image.fromarray(values).save(path := storage.new_folder() / name, compress_level=1)
    return str(path)


def build(common: Common) -> None:
    names = [detector.name for detector in common.detectors]

    def detect(image: str, model: str, conf: float) -> list[dict[str, Any]]:
        """Find the objects in a photo: a list of {label, confidence, xyxy}, best first, in pixels of the original."""
        with refusing():
            photo = Photo.open(image, _sent(image).name, INPUT_SIDE)
        return common.compute.call(_detect, names.index(model), photo, conf)

    def explain(
        image: str, model: str, box: list[float] | None = None, method: str = "", depth: str = "", label: str = ""
    ) -> str:
        """A heatmap as a grey PNG of the photo's size: for the object at a pixel xyxy box, or for all detections."""
        with refusing():
            pixels = _read_returnable(image)
        heat = common.compute.call(_explain, names.index(model), pixels, box, method, depth, label or None)
        return _png(heat, "heatmap.png")

    def degrade(image: str, kind: str, severity: float, seed: int, aerial: bool) -> str:
        """The photo in synthetic weather, as a PNG."""
        with refusing():
            return _png(weather.degrade(_read_returnable(image), kind, severity, seed, aerial=aerial), "degraded.png")

    with gr.Column(visible=False):
        image, model, picture = gr.File(label="Photo"), gr.Dropdown(names, value=names[0]), gr.File(label="PNG")
        choices = [gr.Dropdown(["", *own], value="") for own in (METHODS, DEPTHS)]
        kind, severity = gr.Dropdown(weather.KINDS, value="fog"), gr.Slider(0, weather.MAX_SEVERITY, 2)
        endpoints = {
            detect: ([model, gr.Slider(0, 1, CONF)], gr.JSON()),
            explain: ([model, gr.JSON(), *choices, gr.Textbox("")], picture),
            degrade: ([kind, severity, gr.Number(0, precision=0, minimum=0), gr.Checkbox(False)], picture),
        }
        for function, (inputs, output) in endpoints.items():
            gr.Button().click(function, [image, *inputs], output, api_name=function.__name__, api_visibility="public")
