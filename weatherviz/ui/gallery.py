"""The Evaluate tab's drill-down from a class, a slice or a matrix cell to its images."""

from dataclasses import dataclass, replace
from typing import Any

import gradio as gr

from weatherviz.errors import InputError
from weatherviz.evaluation.browse import Query, rank_images
from weatherviz.ui.common import Common, Shot, Subject
from weatherviz.ui.datasets import Evaluated
from weatherviz.ui.widgets import QUICK, block, picked
from weatherviz.views.gallery import describe, gallery_html, open_photo
from weatherviz.views.html import count, notes
from weatherviz.views.scores import slice_name

PAGE = 4
_HINT = str(notes(["Click a class, a slice or a cell of a matrix to see the images behind it."], "Images"))
_KEY = "Those on which the models differ most come first. Green is a hit, red a false alarm, dashed yellow a miss."
_SCROLL = "() => document.getElementById('evaluate-gallery').scrollIntoView({behavior: 'smooth'})"


@dataclass(frozen=True)
class _Place:
    query: Query
    part: int
    conf: float
    first: int = 0


def _draw(evaluated: Evaluated, place: _Place) -> tuple[_Place, str, Any]:
    results, folder = evaluated.results, evaluated.folder
    if folder is None or not results.image_names:
        need = (
            "Upload its data set, then open it again"
            if results.image_names
            else "Score a data set at the top of this tab"
        )
        return (
            place,
            str(notes([f"This result comes without its images. {need} to see them."], "Images")),
            gr.Row(visible=False),
        )
    outcomes = [results.outcomes(model, place.part, place.conf) for model in results.titles]
    images = rank_images(outcomes, place.query, results.labels.image, len(results.image_names))
    first = max(min(place.first, (len(images) - 1) // PAGE * PAGE), 0)
    shown = images[first : first + PAGE]
    heading = f"Images: {describe(results, place.query)} · {slice_name(results.metrics['slices'][place.part])}"
    about = (
        f"{first + 1} to {first + len(shown)} of {count(len(images), 'image')}, at confidence {place.conf:g}. {_KEY}"
    )
    content = notes([about if images else "There are none."], heading) + gallery_html(
        results, folder, outcomes, place.query, shown
    )
    return replace(place, first=first), str(content), gr.Row(visible=len(images) > PAGE)


def build(
    common: Common, evaluated: gr.State, part: gr.Dropdown, conf: gr.Slider, clicks: list[Any], new_results: list[Any]
) -> None:
    place, images = gr.State(), block(_HINT, elem_id="evaluate-gallery")
    with gr.Row(visible=False) as paging:
        back, onward = gr.Button("Previous images", size="md"), gr.Button("Next images", size="md")

    def clicked(event: gr.EventData, own: Evaluated, part: int, conf: float) -> tuple[Any, ...]:
        pick = picked(event)
        query = Query(pick.get("class"), tuple(pick["cell"]) if "cell" in pick else None)
        return _draw(own, _Place(query, pick.get("slice", part), conf))

    def subject(pick: dict[str, Any], shot: Shot, own: Evaluated) -> Subject:
        if own.folder is None:
            raise InputError("This result comes without its images.")
        return Subject(common.shoot(open_photo(own.results, own.folder, pick["image"])), shot.photo.key)

    outputs = [place, images, paging]
    gr.on(clicks, clicked, [evaluated, part, conf], outputs, **QUICK).then(None, js=_SCROLL)
    for button, step in ((back, -PAGE), (onward, PAGE)):
        button.click(
            lambda own, at, step=step: _draw(own, replace(at, first=at.first + step)),
            [evaluated, place],
            outputs,
            **QUICK,
        ).then(None, js=_SCROLL)
    for event in new_results:
        event(lambda: (None, _HINT, gr.Row(visible=False)), None, outputs, **QUICK)
    common.explains(images.click, subject, [evaluated])
