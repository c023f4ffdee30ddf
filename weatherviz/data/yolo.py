"""The YOLO layout: a YAML of class names, image folders, and a text file of rows for each image."""

import csv
import io
import math
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from weatherviz.data.dataset import Sample, Split
from weatherviz.data.images import find_images
from weatherviz.errors import InputError

_FOLDER_NAMES = {"train": ("train",), "val": ("val", "valid"), "test": ("test",)}
_OVERHANG = 0.5
"""How far past the image's edge a coordinate may lie before it is taken for a value in pixels."""


def parse_labels(text: str, classes: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Fractional xyxy boxes, clipped to the image, and class ids. Each row is a box or a polygon."""
    boxes, class_ids = [], []
    for number, line in enumerate(text.splitlines(), 1):
        if not (fields := line.split()):
            continue
        try:
            class_id, *values = map(float, fields)
        except ValueError:
            raise InputError(f"line {number} holds more than numbers and spaces: {line[:60]!r}") from None
        if not (class_id.is_integer() and 0 <= class_id < classes):
            raise InputError(f"line {number} has class {fields[0]}, but ids run from 0 to {classes - 1}")
        if not all(math.isfinite(value) and -_OVERHANG <= value <= 1 + _OVERHANG for value in values):
            raise InputError(f"line {number} has coordinates that are not fractions of the image: {line[:60]!r}")
        if len(values) == 4:
            x, y, width, height = values
            boxes.append([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
        elif len(values) >= 6 and len(values) % 2 == 0:
            boxes.append([min(values[0::2]), min(values[1::2]), max(values[0::2]), max(values[1::2])])
        else:
            raise InputError(f"line {number} has {len(values)} coordinates; a box has 4 and a polygon 6, 8, 10, ...")
        class_ids.append(int(class_id))
    return np.array(boxes).reshape(-1, 4).clip(0, 1).astype(np.float32), np.array(class_ids, dtype=np.int64)


def read_split(dataset: Path, split: str) -> Split:
    """Read ``train``, ``val`` or ``test`` of a data set, given as its folder or its YAML file."""
    config_path = _find_config(dataset)
    root = config_path.parent
    names, config = _read_config(config_path)
    metadata = _read_metadata(root / "metadata.csv")
    samples, missing, skipped = [], 0, 0
    for image in _split_images(root, split, config.get(split)):
        relative = image.relative_to(root)
        label = _label_path(root, relative)
        if not label.is_file():
            missing += 1
            continue
        text = _read_text(label)
        try:
            xyxy, class_id = parse_labels(text, len(names))
        except InputError as error:
            raise InputError(f"{label}: {error}.") from None
        solid = (xyxy[:, 2:] > xyxy[:, :2]).all(1)
        skipped += int((~solid).sum())
        samples.append(Sample(image, xyxy[solid], class_id[solid], metadata.get(relative.as_posix(), {})))
    if not any(len(sample.class_id) for sample in samples):
        raise InputError(f"{root} has no labels for its {split} images; they belong in a labels folder beside images.")
    return Split(root.name, names, samples, missing, skipped)


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from None


def _find_config(dataset: Path) -> Path:
    if not dataset.exists():
        raise InputError(f"{dataset} does not exist.")
    dataset = dataset.absolute()
    if dataset.is_file():
        return dataset
    configs = sorted(path for path in dataset.glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml"))
    if dataset / "data.yaml" in configs:
        return dataset / "data.yaml"
    if len(configs) != 1:
        raise InputError(f"{dataset} needs one data.yaml that names the classes, and has {len(configs)} YAML files.")
    return configs[0]


def _read_config(path: Path) -> tuple[tuple[str, ...], dict[str, Any]]:
    try:
        # BaseLoader builds nothing but strings, lists and dicts, and keeps a class called "no" or "007" as written.
        config = yaml.load(_read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    names = config.get("names") if isinstance(config, dict) else None
    if isinstance(names, dict):
        names = [names.get(str(class_id)) for class_id in range(len(names))]
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise InputError(f"{path} needs `names`: a list of classes, or classes numbered from 0 without gaps.")
    return tuple(names), config


def _read_metadata(path: Path) -> dict[str, dict[str, str]]:
    if not path.is_file():
        return {}
    rows = csv.DictReader(io.StringIO(_read_text(path)), restval="", skipinitialspace=True)
    rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
    if "file_name" not in rows.fieldnames:
        raise InputError(f"{path} must be comma-separated, with a file_name column named on its first line.")
    cleaned = ({name: row[name].strip() for name in rows.fieldnames} for row in rows)
    return {PureWindowsPath(row["file_name"]).as_posix(): row for row in cleaned}


def _locate(root: Path, hint: str) -> Path | None:
    """The longest tail of a path that exists inside `root`. Exports carry ``../`` and other computers' paths."""
    path = PureWindowsPath(hint.strip())
    parts = [part for part in path.parts if part not in ("..", path.anchor)]
    tails = (root.joinpath(*parts[start:]) for start in range(len(parts)))
    # A bare "images" is what remains of any split's path, so it stands only for itself.
    return next((tail for tail in tails if tail.exists() and (tail != root / "images" or len(parts) == 1)), None)


def _split_images(root: Path, split: str, hints: str | list[str] | None) -> list[Path]:
    if hints:
        places = []
        for hint in hints if isinstance(hints, list) else [hints]:
            if (place := _locate(root, str(hint))) is None:
                raise InputError(f"{root} does not hold {hint}, which its YAML gives as the {split} images.")
            places.append(place)
    else:
        usual = [root / pattern.format(name) for name in _FOLDER_NAMES[split] for pattern in ("images/{}", "{}/images")]
        places = [place for place in usual if place.is_dir()][:1]
    images = []
    for place in places:
        if place.is_dir():
            images += find_images(place)
            continue
        for line in filter(str.strip, _read_text(place).splitlines()):
            if (image := _locate(root, line)) is None:
                raise InputError(f"{place} lists {line.strip()}, which is not in {root}.")
            images.append(image)
    if not images:
        raise InputError(f"{root} has no {split} images.")
    return images


def _label_path(root: Path, image: Path) -> Path:
    """Under ``labels`` in place of the last ``images`` folder, or else beside the image."""
    beside = root / image.with_suffix(".txt")
    folders = list(image.parts[:-1])
    if "images" not in folders:
        return beside
    folders[len(folders) - 1 - folders[::-1].index("images")] = "labels"
    apart = root.joinpath(*folders, beside.name)
    return apart if apart.is_file() else beside
