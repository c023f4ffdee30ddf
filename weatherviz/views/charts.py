"""What all charts share. A figure is Plotly's JSON as a dict, which is far quicker to build than its objects."""

import html
from collections.abc import Iterable
from typing import Any

import numpy as np

from weatherviz.views.colours import model_colour

Figure = dict[str, Any]
Trace = dict[str, Any]

BACKDROP = {"showlegend": False, "hoverinfo": "skip"}
"""For a trace that is only there to be seen."""

_GRID = "rgba(128, 140, 160, 0.22)"


def text(value: str) -> str:
    """Plotly reads tags in text, and fills in ``%{...}`` in hover text."""
    return html.escape(value, quote=False).replace("%{", "&#37;{")


def points(values: Any, scale: float = 1) -> list[float | None]:
    """Values for a trace; one that is missing leaves a gap."""
    return [None if value != value else value for value in (np.array(values, float) * scale).round(4).tolist()]


def axis(title: str = "", **more: Any) -> dict[str, Any]:
    style = {"gridcolor": _GRID, "zerolinecolor": _GRID, "automargin": True, "fixedrange": True}
    return {"title": {"text": title, "standoff": 6}} | style | more


def figure(title: str, traces: list[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Figure:
    """Backgrounds are clear, so that a chart suits either theme."""
    common = {
        "title": {
            "text": text(title),
            "x": 0,
            "xref": "container",
            "pad": {"l": 8},
            "font": {"size": 14, "weight": 600},
        },
        "xaxis": x,
        "yaxis": y,
        "height": 340,
        "margin": {"l": 48, "r": 16, "t": 44, "b": 40},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0},
        "showlegend": True,
        "hovermode": "x unified",
    }
    return {"data": traces, "layout": common | layout}


def _trace(position: int, name: str, x: Any, y: Any) -> Trace:
    """For the model at a position. A click in the legend hides all of that model's traces."""
    return {
        "name": text(name),
        "x": x,
        "y": y,
        "legendgroup": str(position),
        "marker": {"color": model_colour(position)},
    }


def line(position: int, name: str, x: Any, y: Any, width: float = 2.2, dash: str = "solid") -> Trace:
    style = {"color": model_colour(position), "width": width, "dash": dash}
    return _trace(position, name, x, y) | {"type": "scatter", "mode": "lines", "line": style}


def bars(position: int, name: str, labels: Iterable[str], y: Any) -> Trace:
    return _trace(position, name, [*map(text, labels)], y) | {"type": "bar"}


def rule(*, x: float | None = None, y: float | None = None) -> dict[str, Any]:
    """A dotted line across the chart, such as a threshold."""
    along, across, value = ("x", "y", x) if y is None else ("y", "x", y)
    place = {f"{along}0": value, f"{along}1": value, f"{across}0": 0, f"{across}1": 1, f"{across}ref": "paper"}
    return {"type": "line", "line": {"color": "#8a94a6", "width": 1.5, "dash": "dot"}} | place
