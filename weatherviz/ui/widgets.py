"""Our uses of Gradio's components."""

import base64
import html
import json
import time
import uuid
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr
from gradio.components.plot import PlotData

from weatherviz.errors import InputError
from weatherviz.views.charts import Figure
from weatherviz.views.html import STATIC, render
from weatherviz.work import Job

QUICK = {"queue": False, "show_progress": "hidden", "trigger_mode": "always_last"}
"""For a handler that runs no network. While one call is on its way, only the latest further change is kept."""

SLOW = {"show_progress": "minimal", "trigger_mode": "always_last"}


def block(value: str = "", **options: Any) -> gr.HTML:
    """Our HTML. Its `click` event carries the ``data-pick`` of what was clicked; `select` carries a point."""
    return gr.HTML(str(value), js_on_load=(STATIC / "viewer.js").read_text("utf-8"), apply_default_css=False, **options)


def hidden_block(value: str = "") -> gr.HTML:
    """For a style sheet, which takes no room."""
    return gr.HTML(str(value), js_on_load=None, elem_classes="wv-hidden")


def picked(event: gr.EventData) -> dict[str, Any]:
    return event._data


def plotted(figure: Figure) -> PlotData:
    return PlotData(type="plotly", plot=json.dumps(figure))


def chart(value: PlotData | None = None) -> gr.Plot:
    return gr.Plot(value, show_label=False, min_width=320)


class Downloads:
    """Buttons whose file is made at the click, from what is then on show."""

    def __init__(self) -> None:
        script = (STATIC / "download.js").read_text("utf-8")
        self._carrier = gr.HTML(html_template="", js_on_load=script, elem_classes="wv-hidden")

    def button(self, label: str, make: Callable[..., tuple[str, bytes]], inputs: list[Any]) -> None:
        def send(*values: Any) -> dict[str, str]:
            with refusing():
                name, content = make(*values)
            return {"name": name, "base64": base64.b64encode(content).decode(), "unique": uuid.uuid4().hex}

        gr.Button(label, size="md", min_width=130).click(send, inputs, self._carrier, show_progress="hidden")


@contextmanager
def refusing() -> Iterator[None]:
    """Show an `InputError` to the visitor, as text."""
    try:
        yield
    except InputError as error:
        raise gr.Error(html.escape(str(error)), print_exception=False) from None


def reporting[Result](job: Job[Result], status: gr.HTML) -> Generator[dict[Any, Any], None, Result]:
    """Run a job, showing its progress. Gradio stops it at a yield if the visitor cancels or leaves."""
    shown_at = 0.0
    while True:
        try:
            progress = next(job)
        except StopIteration as end:
            return end.value
        if time.monotonic() - shown_at > 0.3:
            yield {status: str(render("progress", progress=progress))}
            shown_at = time.monotonic()
