"""The Evaluate tab."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import gradio as gr
from markupsafe import Markup

from weatherviz.evaluation.results import FILE, Results
from weatherviz.files import json_bytes
from weatherviz.options import CONF
from weatherviz.ui import datasets, gallery
from weatherviz.ui.common import Common
from weatherviz.ui.datasets import Evaluated
from weatherviz.ui.widgets import QUICK, block, chart, plotted
from weatherviz.views.curves import errors_chart, f1_chart, pr_chart
from weatherviz.views.html import notes, render
from weatherviz.views.papers import paper_tables
from weatherviz.views.report import evaluation_report
from weatherviz.views.scores import class_table, confusion_html, overview, slice_name, slice_table, verdicts
from weatherviz.views.sheets import evaluation_sheets

ALL_CLASSES = -1


def _slices(results: Results) -> list[tuple[str, int]]:
    return [(slice_name(part), index) for index, part in enumerate(results.metrics["slices"])]


def _classes(results: Results) -> list[tuple[str, int]]:
    return [("all classes", ALL_CLASSES), *((name, index) for index, name in enumerate(results.names))]


def _source(results: Results) -> str:
    return str(notes([results.metrics["description"], *results.metrics["notes"]]))


class _View:
    """One choice of slice, class and confidence. Each method gives one component's value."""

    def __init__(self, evaluated: Evaluated, part: int, class_id: int, conf: float) -> None:
        self._results, self._part, self._conf = evaluated.results, part, conf
        self._class_id = None if class_id == ALL_CLASSES else class_id
        self._outcomes = [self._results.outcomes(model, part, conf) for model in self._results.titles]

    def overview(self) -> str:
        table = overview(self._results, self._part, self._outcomes, self._conf)
        return str(render("verdicts", lines=verdicts(self._results, self._part)) + table.html())

    def pr(self) -> Any:
        return plotted(pr_chart(self._results, self._part, self._class_id))

    def f1(self) -> Any:
        return plotted(f1_chart(self._results, self._part, self._class_id, self._conf))

    def classes(self) -> str:
        return str(class_table(self._results, self._part, self._outcomes, self._conf).html())

    def slices(self) -> str:
        return str(slice_table(self._results, self._class_id).html())

    def errors(self) -> Any:
        return plotted(errors_chart(self._results, self._part))

    def confusion(self) -> str:
        return str(confusion_html(self._results, self._outcomes, self._conf))


def build(common: Common, first: Evaluated) -> None:
    evaluated, view = gr.State(first), _View(first, 0, ALL_CLASSES, CONF)
    new_results = datasets.build(common, evaluated)
    source = block(_source(first.results), elem_id="evaluate-source")
    with gr.Row():
        part = gr.Dropdown(_slices(first.results), value=0, label="Slice", filterable=False)
        class_id = gr.Dropdown(_classes(first.results), value=ALL_CLASSES, label="Class", filterable=False)
        conf = gr.Slider(0.01, 0.95, CONF, step=0.01, label="Confidence for precision, recall and F1")
    shown = {"overview": block(view.overview(), elem_id="evaluate-overview")}
    with gr.Row():
        shown |= {"pr": chart(view.pr()), "f1": chart(view.f1())}
    shown["classes"] = block(view.classes(), elem_id="evaluate-classes")
    with gr.Row(equal_height=False):
        shown["slices"] = block(
            view.slices(), elem_id="evaluate-slices", elem_classes="wv-limited", min_width=320, scale=1
        )
        shown["errors"] = chart(view.errors())
    shown["confusion"] = block(view.confusion(), elem_id="evaluate-confusion")
    gallery.build(
        common, evaluated, part, conf, [shown[name].click for name in ("classes", "slices", "confusion")], new_results
    )
    _downloads(common, evaluated, conf)
    with gr.Accordion("What the papers report, on other data", open=False):
        block(Markup().join(table.html() for table in paper_tables()))

    def redraw(event: Any, *names: str) -> Any:
        def draw(*values: Any) -> list[Any]:
            view = _View(*values)
            return [getattr(view, name)() for name in names]

        return event(draw, [evaluated, part, class_id, conf], [shown[name] for name in names], **QUICK)

    def reset(own: Evaluated) -> tuple[Any, ...]:
        results = own.results
        return (
            _source(results),
            gr.Dropdown(_slices(results), value=0),
            gr.Dropdown(_classes(results), value=ALL_CLASSES),
        )

    # Each chart takes the browser a while, so those that lie below the fold wait for the others.
    redraw(redraw(part.input, "overview", "pr", "f1", "classes").then, "errors", "confusion")
    redraw(class_id.input, "pr", "f1", "slices")
    redraw(conf.change, "overview", "f1", "classes", "confusion")
    for event in new_results:
        redraw(event(reset, evaluated, [source, part, class_id], **QUICK).then, *shown)


def _downloads(common: Common, evaluated: gr.State, conf: gr.Slider) -> None:
    def tables(own: Evaluated, conf: float) -> tuple[str, bytes]:
        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, sheet in evaluation_sheets(own.results, conf).items():
                archive.writestr(name, sheet)
        return "tables.zip", content.getvalue()

    def whole(own: Evaluated) -> tuple[str, bytes]:
        with tempfile.TemporaryDirectory() as folder:
            own.results.save(Path(folder, FILE))
            return FILE, Path(folder, FILE).read_bytes()

    with gr.Row():
        add = common.downloads.button
        add(
            "Save report",
            lambda own, conf: ("report.html", evaluation_report(own.results, conf).encode()),
            [evaluated, conf],
        )
        add("Save tables and curves (CSV)", tables, [evaluated, conf])
        add("Save metrics (JSON)", lambda own: ("metrics.json", json_bytes(own.results.metrics)), [evaluated])
        add("Save result to reopen", whole, [evaluated])
