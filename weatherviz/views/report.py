"""Reports that are one HTML file each, and need no network."""

from collections.abc import Sequence
from typing import Any

import plotly.io
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from weatherviz.evaluation.results import Results
from weatherviz.options import CONF
from weatherviz.views.ablation import ablation_html
from weatherviz.views.charts import Figure
from weatherviz.views.curves import errors_chart, f1_chart, pr_chart
from weatherviz.views.html import STATIC, notes, render
from weatherviz.views.scores import class_table, confusion_html, overview, slice_table, verdicts
from weatherviz.views.sweep import measures, sweep_chart, sweep_table, sweep_verdicts, training_notes


def _charts(figures: Sequence[Figure]) -> Markup:
    options = {"include_plotlyjs": False, "full_html": False, "validate": False, "config": {"displayModeBar": False}}
    return render("charts", charts=[Markup(plotly.io.to_html(figure, **options)) for figure in figures])


def _page(title: str, source: Sequence[str], sections: Sequence[Markup], *, charts: bool = True) -> str:
    css, plotly = Markup((STATIC / "style.css").read_text("utf-8")), Markup(get_plotlyjs() if charts else "")
    return render("report", title=title, source=notes(source), sections=sections, css=css, plotly=plotly)


def _page_on(title: str, content: dict[str, Any], sections: Sequence[Markup]) -> str:
    return _page(f"{title}: {content['dataset']}", [content["description"], *content["notes"]], sections)


def evaluation_report(results: Results, conf: float = CONF) -> str:
    outcomes = [results.outcomes(model, 0, conf) for model in results.titles]
    labelled = [i for i, name in enumerate(results.names) if results.metrics["slices"][0]["labels"][name]]
    sections = [
        render("verdicts", lines=verdicts(results)),
        overview(results, 0, outcomes, conf).html(),
        _charts([pr_chart(results, 0, None), f1_chart(results, 0, None, conf), errors_chart(results, 0)]),
        class_table(results, 0, outcomes, conf).html(),
        slice_table(results).html(),
        confusion_html(results, outcomes, conf),
        _charts([pr_chart(results, 0, class_id) for class_id in labelled]),
    ]
    return _page_on("Evaluation", results.metrics, sections)


def sweep_report(sweep: dict[str, Any]) -> str:
    sections = [
        render("verdicts", lines=sweep_verdicts(sweep)),
        notes(training_notes(sweep)),
        _charts([sweep_chart(sweep, kind) for kind in sweep["kinds"]]),
        render("charts", charts=[sweep_table(sweep, measure).html() for measure in measures(sweep)]),
    ]
    return _page_on("Robustness", sweep, sections)


def ablation_report(result: dict[str, Any]) -> str:
    return _page("The papers' studies", [], [ablation_html(result)], charts=False)
