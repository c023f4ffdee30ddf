"""YOLO: class names in a YAML or text file, and for each image a text file of box or polygon rows."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from weatherviz.data.folder import ALL, SPLITS, Folder, in_split, split_named_in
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
    configs = [folder.chosen] if folder.chosen else [f for f in folder.ending(".yaml", ".yml") if len(f.parts) == 1]
    if Path("data.yaml") in configs:
        configs = [Path("data.yaml")]
    configs = [file for file in configs if file.suffix.lower() != ".json" and "names" in folder.text(file)]
    if not configs:
        return None
    if len(configs) > 1:
        raise InputError(f"{folder.name} holds {configs[0]} and {configs[1]}; give the YAML file that you mean.")
    names, config = _parse_config(folder.text(configs[0]), configs[0])
    hints = {split_named_in(key): value for key, value in config.items() if key.isalpha() and value}
    hints = {name: value for name, value in hints.items() if name in SPLITS and value not in ("null", "~")}
    if split == ALL or split not in hints:
        return _listing(folder, names, in_split(folder.images, split))
    places = hints[split] if isinstance(hints[split], list) else [hints[split]]
    images = [image for place in places if isinstance(place, str) for image in _images_at(folder, place)]
    return _listing(folder, names, list(dict.fromkeys(images)) or in_split(folder.images, split))


def read_darknet(folder: Folder, split: str) -> Listing | None:
    """A data set with a text file of class names, as labelImg, CVAT and Label Studio write."""
    if not (files := folder.ending("classes.txt", ".names", "_darknet.labels")):
        return None
    first, *others = ([line.strip() for line in folder.text(file).splitlines() if line.strip()] for file in files)
    if any(names != first for names in others):
        raise InputError(f"{folder.name} holds several lists of classes that differ, such as {files[0]}.")
    return _listing(folder, first, in_split(folder.images, split))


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


def _images_at(folder: Folder, hint: str) -> list[Path]:
    """The images at the longest tail of a path that the folder holds. Exports carry other computers' paths."""
    path = PureWindowsPath(hint.strip())
    parts = tuple(part for part in path.parts if part not in ("..", path.anchor))
    for tail in (parts[start:] for start in range(len(parts))):
        if tail[-1].lower().endswith(".txt") and Path(*tail) in folder.files:
            listed = (folder.image_for(line, Path(*tail)) for _, line in lines(folder.text(Path(*tail))))
            return [image for image in listed if image]
        images = [image for image in folder.images if image.parts[: len(tail)] == tail]
        # A bare "images" is what remains of any split's path, so it stands only for itself.
        if images and (tail != ("images",) or len(parts) == 1):
            return images
    return []


def _listing(folder: Folder, names: list[str], images: list[Path]) -> Listing:
    """Labels lie under ``labels`` in place of the image's last ``images`` folder, or else beside the image."""
    files = {(str(file.parent).casefold(), file.stem.casefold()): file for file in folder.ending(".txt")}
    labels = {}
    for image in images:
        beside, stem = str(image.parent).casefold(), image.stem.casefold()
        if label := files.get(("labels".join(beside.rsplit("images", 1)), stem)) or files.get((beside, stem)):
            labels[image] = label
    listing = Listing("YOLO", names, fractional=True)
    listing.add_files(folder, images, labels, partial(parse_row, names=names))
    return listing
