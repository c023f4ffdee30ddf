"""YOLO: class names in a YAML or text file, and for each image a text file of box or polygon rows."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from weatherviz.data.folder import Folder, in_split, split_named_in
from weatherviz.data.formats.listing import Box, Listing, class_name, corners, lines, numbers
from weatherviz.errors import InputError

_OVERHANG = 0.5
"""How far past the image's edge a coordinate may lie before it is taken for a value in pixels."""


def parse_row(row: str, names: Sequence[str]) -> Box:
    """A box or a polygon, in fractions of the image."""
    class_id, *values = numbers(row.split(), 5)
    if not all(-_OVERHANG <= value <= 1 + _OVERHANG for value in values):
        raise ValueError(f"coordinates must be fractions of the image, not {row[:60]!r}")
    if len(values) % 2:
        raise ValueError(f"a box has 4 coordinates and a polygon 6, 8, 10, ..., not {len(values)}")
    xs, ys = values[0::2], values[1::2]
    if len(values) == 4:
        return Box(class_name(names, class_id), corners(xs[0] - xs[1] / 2, ys[0] - ys[1] / 2, xs[1], ys[1]))
    return Box(class_name(names, class_id), (min(xs), min(ys), max(xs), max(ys)))


def read(folder: Folder, split: str) -> Listing | None:
    """A data set with a YAML file."""
    if not folder.ending(".txt") or (file := _find_config(folder)) is None:
        return None
    names, config = _parse_config(folder.text(file), file)
    listing = Listing("YOLO", names, fractional=True)
    hints: object = next((value for key, value in config.items() if key.isalpha() and split_named_in(key) == split), [])
    places = [place for place in (hints if isinstance(hints, list) else [hints]) if isinstance(place, str)]
    images = [image for place in places for image in _images_at(listing, folder, place, file.parent)]
    return _add_labels(listing, folder, images or in_split(folder.images, split))


def read_darknet(folder: Folder, split: str) -> Listing | None:
    """A data set with a text file of class names, as labelImg, CVAT and Label Studio write."""
    if not (files := folder.ending("classes.txt", ".names", "_darknet.labels")):
        return None
    first, *others = ([line.strip() for line in folder.text(file).splitlines() if line.strip()] for file in files)
    if any(names != first for names in others):
        raise InputError(f"{folder.name} holds several lists of classes that differ, such as {files[0]}.")
    return _add_labels(Listing("YOLO", first, fractional=True), folder, in_split(folder.images, split))


def _find_config(folder: Folder) -> Path | None:
    """The YAML file with class names that lies nearest the top; of several there, ``data.yaml``."""
    files = [file for file in folder.ending(".yaml", ".yml") if folder.chosen in (None, file)]
    ranks = {f: (len(f.parts), f.name != "data.yaml") for f in files if re.search(r"\bnames\W*:", folder.text(f))}
    best = [file for file, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1:
        raise InputError(f"{folder.name} holds {best[0]} and {best[1]}; give the YAML file that you mean.")
    return next(iter(best), None)


def _parse_config(text: str, file: Path) -> tuple[list[str], dict[str, Any]]:
    try:
        # BaseLoader builds nothing but strings, lists and dicts, and keeps a class called "no" or "007" as written.
        config = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {error}") from None
    names = config.get("names") if isinstance(config, dict) else None
    if isinstance(names, dict):
        names = [names.get(str(class_id)) for class_id in range(len(names))]
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise InputError(f"{file} needs `names`: a list of classes, or classes numbered from 0 without gaps.")
    return [name.strip() for name in names], config


def _images_at(listing: Listing, folder: Folder, hint: str, base: Path) -> list[Path]:
    """The images at the longest tail of a path that `base` holds. Exports carry other computers' paths."""
    path = PureWindowsPath(hint.strip())
    parts = tuple(part for part in path.parts if part not in ("..", path.anchor))
    for tail in (parts[start:] for start in range(len(parts))):
        place = base.joinpath(*tail)
        if place.suffix.lower() == ".txt" and place in folder.files:
            return listing.find(folder, (line for _, line in lines(folder.text(place))), place)
        images = [image for image in folder.images if image.parts[: len(place.parts)] == place.parts]
        # A bare "images" is what remains of any split's path, so it stands only for itself.
        if images and (tail != ("images",) or len(parts) == 1):
            return images
    return []


def _add_labels(listing: Listing, folder: Folder, images: list[Path]) -> Listing:
    """Labels lie under ``labels`` in place of the image's last ``images`` folder, or else beside the image."""
    files = {(str(file.parent).casefold(), file.stem.casefold()): file for file in folder.ending(".txt")}
    labels = {}
    for image in images:
        beside, stem = str(image.parent).casefold(), image.stem.casefold()
        if label := files.get(("labels".join(beside.rsplit("images", 1)), stem)) or files.get((beside, stem)):
            labels[image] = label
    listing.add_files(folder, dict.fromkeys(images), labels, partial(parse_row, names=listing.names))
    return listing
