"""What all charts share. A figure is Plotly's JSON as a dict, which is far quicker to build than its objects."""

import html
from typing import Any

import numpy as np

Figure = dict[str, Any]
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


def figure(title: str, traces: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Figure:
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
    }
    return {"data": traces, "layout": common | layout}


def line(name: str, colour: str, x: Any, y: Any, **more: Any) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": text(name),
        "line": {"color": colour, "width": 2.2},
        "x": x,
        "y": y,
    } | more


def bars(name: str, colour: str, labels: list[str], y: Any, **more: Any) -> dict[str, Any]:
    return {"type": "bar", "name": text(name), "marker": {"color": colour}, "x": [*map(text, labels)], "y": y} | more


def rule(*, x: float | None = None, y: float | None = None) -> dict[str, Any]:
    """A dotted line across the chart, such as a threshold."""
    place = (
        {"x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"}
        if y is None
        else {"y0": y, "y1": y, "x0": 0, "x1": 1, "xref": "paper"}
    )
    return {"type": "line", "line": {"color": "#8a94a6", "width": 1.5, "dash": "dot"}} | place
