"""Panels as one picture, to save."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from weatherviz.data.images import encode_jpeg, fit, resize
from weatherviz.data.photo import Photo
from weatherviz.views.colours import heat_colours
from weatherviz.views.panels import Mark, Panel

PANEL_SIDE = 1280
OPACITY = 0.6
_GAP, _HEADER, _LEGEND, _MIN_WIDTH = 12, 78, 44, 420
_BACKGROUND = "#10151f"


@functools.cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)


@functools.lru_cache(maxsize=1024)
def _tag(text: str, colour: str) -> Image.Image:
    tag = Image.new("RGB", (round(_font(17).getlength(text)) + 8, 21), colour)
    ImageDraw.Draw(tag).text((4, 0), text, "black", _font(17))
    return tag


@functools.lru_cache(maxsize=64)
def _header(title: str, note: str, width: int) -> Image.Image:
    header = Image.new("RGB", (width, _HEADER), _BACKGROUND)
    ImageDraw.Draw(header).text((0, 8), title, "white", _font(30))
    ImageDraw.Draw(header).text((0, 47), note.replace("·", "|"), "#aab4c5", _font(20))
    return header


def picture(photo: Photo, panels: Sequence[Panel], opacity: float = OPACITY) -> bytes:
    """A JPEG of the panels in a row, with a colour legend if they have heatmaps."""
    return encode_jpeg(np.asarray(draw_sheet(photo, panels, PANEL_SIDE, opacity)))


def draw_sheet(photo: Photo, panels: Sequence[Panel], panel_side: int, opacity: float = OPACITY) -> Image.Image:
    width, height = fit(photo.size_wh, panel_side)
    shown = Image.fromarray(resize(photo.shown, (width, height)))
    step, legend = max(width, panel_side // 2, _MIN_WIDTH) + _GAP, any(panel.overlay is not None for panel in panels)
    sheet = Image.new("RGB", (len(panels) * step + _GAP, _HEADER + height + (_LEGEND if legend else _GAP)), _BACKGROUND)
    draw = ImageDraw.Draw(sheet)
    for position, panel in enumerate(panels):
        left = _GAP + position * step
        sheet.paste(_header(panel.title, panel.note, step), (left, 0))
        sheet.paste(
            _draw_panel(shown, panel, np.divide((width, height) * 2, photo.seen_wh * 2), opacity), (left, _HEADER)
        )
    if legend:
        top = sheet.height - _LEGEND + 12
        sheet.paste(Image.fromarray(heat_colours(np.tile(np.linspace(0, 1, 256), (20, 1)))), (_GAP + 30, top))
        draw.text((_GAP + 8, top - 2), "0", "white", _font(20))
        draw.text((_GAP + 296, top - 2), "the map's peak", "white", _font(20))
    return sheet


def _draw_panel(shown: Image.Image, panel: Panel, scale: np.ndarray, opacity: float) -> Image.Image:
    if panel.overlay is None:
        image = shown.copy()
    else:
        image = Image.blend(shown, Image.fromarray(resize(panel.overlay, shown.size)), opacity)
    draw, marks = ImageDraw.Draw(image), panel.back_to_front()
    for mark in marks:
        _draw_box(draw, (mark.xyxy * scale).tolist(), mark)
    taken = np.zeros((image.height + 1, image.width + 1), bool)
    for mark in marks:
        left, top, right, _ = (mark.xyxy * scale).tolist()
        tag = _tag(mark.text, mark.colour)
        x, y = max(min(round(left), image.width - tag.width), 0), max(round(top) - tag.height, 0)
        place = taken[y : y + tag.height, x : x + tag.width]
        # In a crowd, the colour tells the class, and text would hide the small boxes.
        if mark.style != "faint" and not place.any() and (right - left >= 48 or len(marks) <= 20):
            image.paste(tag, (x, y))
            place[:] = True
    return image


def _draw_box(draw: ImageDraw.ImageDraw, xyxy: list[float], mark: Mark) -> None:
    left, top, right, bottom = xyxy
    width = 1 if mark.style == "faint" else 2 if right - left < 60 else 3
    if mark.style != "dashed":
        draw.rectangle(xyxy, outline=mark.colour, width=width)
        return
    for x in np.arange(left, right, 10):
        for y in (top, bottom):
            draw.line((x, y, min(x + 5, right), y), mark.colour, 2)
    for y in np.arange(top, bottom, 10):
        for x in (left, right):
            draw.line((x, y, x, min(y + 5, bottom)), mark.colour, 2)
