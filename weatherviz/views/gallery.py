"""The images behind a figure, with each model's hits, false alarms and misses."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from markupsafe import Markup

from weatherviz.data.folder import Folder
from weatherviz.data.photo import Photo
from weatherviz.errors import InputError
from weatherviz.evaluation.browse import Query
from weatherviz.evaluation.outcomes import Outcomes
from weatherviz.evaluation.results import Results
from weatherviz.views.colours import FALSE_ALARM, HIT, IGNORED, MISS, model_colour
from weatherviz.views.html import notes, render
from weatherviz.views.panels import Mark, Panel, panels_html, photo_style

SHOWN_SIDE = 1280


def open_photo(results: Results, folder: Folder, image: int) -> Photo:
    """Only files that the folder lists are opened, whatever a result file names."""
    name = results.image_names[image]
    if Path(name) not in folder.images:
        raise InputError(f"{folder.name} does not hold {name}.")
    return Photo.open(folder.root / name, name, SHOWN_SIDE)


def describe(results: Results, query: Query) -> str:
    if query.cell is None:
        return "all classes" if query.class_id is None else results.names[query.class_id]
    position, *classes = query.cell
    true, guess = ([*results.names, "nothing"][index] for index in classes)
    return f"where {list(results.titles.values())[position]} takes {true} for {guess}"


def gallery_html(
    results: Results, folder: Folder, outcomes: Sequence[Outcomes], query: Query, images: Sequence[int]
) -> Markup:
    rows = []
    for image in images:
        try:
            photo = open_photo(results, folder, image)
        except InputError as error:
            rows.append(notes([str(error)]))
            continue
        panels = [_panel(results, photo, image, position, own, query) for position, own in enumerate(outcomes)]
        viewer = photo_style(photo) + panels_html(photo, panels, view=photo.name, context={"image": image})
        rows.append(render("gallery_row", name=photo.name, image=image, viewer=viewer))
    return Markup().join(rows)


def _panel(results: Results, photo: Photo, image: int, position: int, outcomes: Outcomes, query: Query) -> Panel:
    model, labels, scale = list(results.titles)[position], results.labels, np.array(photo.scale_xy * 2)
    predictions, names, marks = results.predictions[model], results.names, []
    for row in np.flatnonzero((outcomes.image == image) & query.concerns(outcomes)):
        true, guess, box = outcomes.true_class[row], outcomes.predicted_class[row], outcomes.prediction[row]
        if box < 0:
            marks.append(
                Mark(labels.xyxy[outcomes.label[row]] / scale, f"missed {names[true]}", MISS, names[true], "dashed")
            )
            continue
        text = f"{names[guess]} {predictions.score[box]:.2f}" + (
            f", is {names[true]}" if guess != true < len(names) else ""
        )
        marks.append(Mark(predictions.xyxy[box] / scale, text, HIT if true == guess else FALSE_ALARM, names[guess]))
    hits, alarms, misses = (sum(mark.colour == colour for mark in marks) for colour in (HIT, FALSE_ALARM, MISS))
    ignored = np.unique(labels.xyxy[(labels.image == image) & ~labels.counted[:, 0]], axis=0)
    marks += [Mark(xyxy / scale, "ignored", IGNORED, "", "faint") for xyxy in ignored]
    return Panel(
        results.titles[model],
        model_colour(position),
        aside=f"{hits} hit · {alarms} false · {misses} missed",
        marks=marks,
    )
