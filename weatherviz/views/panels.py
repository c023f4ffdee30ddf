"""Side-by-side panels: one image, with each model's boxes. `picture` draws the same panels as pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from markupsafe import Markup

from weatherviz.data.images import Pixels
from weatherviz.data.photo import Photo
from weatherviz.views.html import jpeg_uri, render


@dataclass(frozen=True, eq=False)
class Mark:
    """A box, in pixels of the photo as the networks see it. `kind` is the class that a click on it reports."""

    xyxy: np.ndarray
    text: str
    colour: str
    kind: str
    style: Literal["solid", "dashed", "faint"] = "solid"


@dataclass(frozen=True, eq=False)
class Panel:
    """`aside` stands at the right of the title, and `note` below it.

    `photo` replaces the one that the panels share, and `overlay` is laid over it.
    """

    title: str
    colour: str = ""
    note: str = ""
    aside: str = ""
    marks: list[Mark] = field(default_factory=list)
    overlay: Pixels | None = None
    photo: Photo | None = None

    def back_to_front(self) -> list[Mark]:
        """Small boxes last, so that large ones do not hide them."""
        return sorted(self.marks, key=lambda mark: -float(np.prod(mark.xyxy[2:] - mark.xyxy[:2])))


def photo_style(photo: Photo) -> Markup:
    """The photo itself, apart from the panels, so that it travels once however often they change."""
    return Markup('<style>.wv-photo-{} {{ background-image: url("{}") }}</style>').format(
        photo.key, jpeg_uri(photo.shown)
    )


def panels_html(
    photo: Photo,
    panels: Sequence[Panel],
    *,
    view: str = "",
    focus: np.ndarray | None = None,
    context: dict[str, Any] | None = None,
) -> Markup:
    """Panels that zoom together.

    Args:
        view: Panels of the same view keep their zoom when redrawn. The default is one view for each photo.
        focus: A box to zoom to, if it is small.
        context: What every click reports, besides the box or the point.
    """
    size = np.array(photo.seen_wh * 2)

    def placed(mark: Mark) -> dict[str, Any]:
        left, top, right, bottom = (100 * mark.xyxy / size).clip(0, 100).tolist()
        place = f"left:{left:.2f}%;top:{top:.2f}%;width:{right - left:.2f}%;height:{bottom - top:.2f}%"
        pick = {"kind": mark.kind, "box": [round(value, 2) for value in mark.xyxy.tolist()]}
        return {"mark": mark, "place": place, "pick": pick, "edges": " wv-top" * (top < 6) + " wv-right" * (left > 70)}

    return render(
        "panels",
        photo=photo,
        view=view or photo.key,
        context=context or {},
        focus=None if focus is None else (focus / size).tolist(),
        panels=[
            (panel, panel.overlay is not None and jpeg_uri(panel.overlay), map(placed, panel.back_to_front()))
            for panel in panels
        ],
    )
