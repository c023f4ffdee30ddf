"""The page as a whole, and its server."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.responses import Response
from starlette.routing import Route

from weatherviz.data.folder import Folder
from weatherviz.errors import InputError
from weatherviz.evaluation import results as stored
from weatherviz.inference.detector import Detector
from weatherviz.inference.weights import SHIPPED
from weatherviz.robustness import sweep as sweeps
from weatherviz.space import source_zip
from weatherviz.training import studies
from weatherviz.ui import api, compare, evaluate, explain, models, robustness, storage, sweep
from weatherviz.ui.common import Common
from weatherviz.ui.compute import Gpu, in_process
from weatherviz.ui.datasets import Evaluated
from weatherviz.ui.widgets import block
from weatherviz.views.html import STATIC, render

MAX_QUEUE = 64
MAX_VISITORS = 64
"""The photos and results of this many are kept. Beyond that, whoever was idle longest starts afresh."""

MAX_DEPARTED = 6
"""Of these, so many may have lost their connection, as a phone does in the background."""


def _saved(folder: Path | None, name: str) -> Path:
    return folder / name if folder and (folder / name).is_file() else SHIPPED / name


def _forget_departed(page: gr.Blocks) -> None:
    """Gradio would keep every closed page's photos for an hour."""
    holder = page.state_holder
    with holder.lock:
        for key in [key for key, own in holder.session_data.copy().items() if own.is_closed][:-MAX_DEPARTED]:
            del holder.session_data[key]
            holder.time_last_used.pop(key, None)


def warm_up(detectors: Sequence[Detector]) -> None:
    """Compile for the usual shapes of photo and load what heatmaps need, so that no visitor waits for either."""
    for size_wh in ((16, 9), (4, 3)):
        for detector in detectors:
            detector.prepare(size_wh)
    for detector in detectors:
        _ = detector.explainer


def build_page(
    detectors: list[Detector], data: Path | None = None, results: Path | None = None, gpu: Gpu = in_process
) -> gr.Blocks:
    """The page, with a column for each detector. A folder of `results` takes the place of the shipped ones."""
    if results and not any((results / name).is_file() for name in (stored.FILE, sweeps.FILE, studies.FILE)):
        raise InputError(f"{results} is not a folder from `weatherviz evaluate`, `robustness` or `ablate`.")
    folder = Folder(data) if data else None
    ablation = stored.open_json(_saved(results, studies.FILE), studies.FORMAT, studies.FORMAT_VERSION, "ablate")
    shipped = stored.Results.open(SHIPPED)
    first = stored.Results.open(results) if results and (results / stored.FILE).is_file() else shipped
    storage.root()
    with storage.UploadsOnly(title="weatherviz", analytics_enabled=False, fill_width=True) as page:
        block(render("header"))
        common = Common(detectors, folder, gpu)
        with gr.Tabs() as common.tabs:
            with gr.Tab("Compare", id="compare") as tab:
                compare.build(common, tab)
            with gr.Tab("Evaluate", id="evaluate"):
                evaluate.build(common, Evaluated(first, folder))
            with gr.Tab("Explain", id="explain") as tab:
                explain.build(common, tab)
            with gr.Tab("Robustness", id="robustness") as tab:
                robustness.build(common, tab)
                sweep.build(common, sweeps.open_sweep(_saved(results, sweeps.FILE)))
            with gr.Tab("Models", id="models"):
                models.build(common, shipped, ablation)
        page.unload(lambda: _forget_departed(page))
        for handler in page.fns.values():
            handler.api_visibility = "private"
        api.build(common)
    return page.queue(max_size=MAX_QUEUE, default_concurrency_limit=4)


def launch(page: gr.Blocks, **options: Any) -> None:
    """Start serving a page, and return. `options` go to Gradio's `launch`."""
    fonts = ["system-ui", "sans-serif"]
    theme = gr.themes.Default(
        primary_hue="sky", neutral_hue="slate", radius_size="lg", font=fonts, font_mono=["monospace"]
    )
    page.launch(
        theme=theme.set(
            color_accent="#1a86d9", body_text_color_subdued="*neutral_500", checkbox_border_color_dark="*neutral_500"
        ),
        css_paths=[STATIC / "page.css"],
        head=f"<style>{(STATIC / 'style.css').read_text('utf-8')}</style>",
        max_file_size=f"{storage.MAX_UPLOAD_MB}mb",
        state_session_capacity=MAX_VISITORS,
        app_kwargs={"routes": [Route("/source.zip", lambda _: Response(source_zip(), media_type="application/zip"))]},
        footer_links=["api", "gradio", "settings"],
        run_history=False,
        ssr_mode=False,
        prevent_thread_lock=True,
        quiet=True,
        **options,
    )
