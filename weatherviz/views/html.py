"""HTML from templates, which escape all text, and the one table layout."""

import base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from weatherviz.data.images import INPUT_SIDE, Pixels, encode_jpeg
from weatherviz.views.colours import model_colour

STATIC = Path(__file__).parent / "static"

_templates = Environment(
    loader=PackageLoader("weatherviz.views"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> Markup:
    return Markup(_templates.get_template(f"{template}.html").render(values))


def jpeg_uri(pixels: Pixels) -> str:
    content = encode_jpeg(pixels, fine_colour=max(pixels.shape) <= INPUT_SIDE)
    return "data:image/jpeg;base64," + base64.b64encode(content).decode()


def notes(lines: Sequence[str], heading: str = "") -> Markup:
    return render("notes", lines=lines, heading=heading)


def percent(value: float | None) -> str:
    return "–" if value is None or value != value else f"{100 * value:.1f}"


def signed(value: float) -> str:
    """A loss that rounds to zero keeps its sign, which decides whether an interval holds zero."""
    return f"{100 * value:+.1f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@dataclass(frozen=True)
class Cell:
    """`pick` is what a click on it reports. `shade` runs from 0 to 1. `style` names CSS classes, less ``wv-``."""

    text: str = ""
    detail: str = ""
    pick: dict[str, Any] | None = None
    style: str = ""
    shade: float = 0
    dot: str = ""
    span: int = 1
    image: str = ""


@dataclass
class Table:
    title: str
    head: list[list[Cell]]
    rows: list[list[Cell]] = field(default_factory=list)
    caption: str = ""

    def html(self) -> Markup:
        return render("table", table=self)


def cells(*texts: str) -> list[Cell]:
    return [Cell(text) for text in texts]


def model_cells(titles: Iterable[str]) -> list[Cell]:
    return [Cell(title, dot=model_colour(position)) for position, title in enumerate(titles)]


def scores(values: Sequence[float | None], details: Sequence[str] = ()) -> list[Cell]:
    """One percentage for each model, the best in bold."""
    known = [value for value in values if value is not None and value == value]
    best = max(known) if len(set(known)) > 1 else None
    return [
        Cell(percent(value), detail, style="best" if best is not None and value == best else "")
        for value, detail in zip(values, details or [""] * len(values), strict=True)
    ]
