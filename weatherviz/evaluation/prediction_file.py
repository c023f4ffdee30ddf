"""Reading another detector's predictions from COCO results JSON."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from weatherviz.classes import canonical
from weatherviz.data.dataset import Split
from weatherviz.data.formats.coco import load_json
from weatherviz.data.formats.listing import corners, numbers
from weatherviz.errors import InputError
from weatherviz.inference.detections import Detections


def read_predictions(path: Path, split: Split) -> tuple[list[str], dict[str, Detections], int]:
    """Class names, the boxes for each sample's name, and how many rows were for images outside the split."""
    content = load_json(path)
    try:
        rows = content["annotations"] if isinstance(content, dict) else list(content)
        described = content if isinstance(content, dict) else {}
        names, class_ids = _classes(rows, described.get("categories"), split)
        images = _Images(split, described.get("images"))
        by_image = defaultdict(list)
        for row, class_id in zip(rows, class_ids, strict=True):
            *xywh, score = numbers([*row["bbox"], row["score"]], 5)
            if len(xywh) != 4 or min(xywh[2:]) < 0 or not 0 <= score <= 1:
                raise ValueError(f"bbox must be x, y, width, height, and score from 0 to 1, not {xywh} and {score}")
            by_image[images.find(row)].append((*corners(*xywh), score, class_id))
    except KeyError as error:
        raise InputError(f"{path.name} is not COCO results JSON: {error} is missing.") from None
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path.name}: {error}.") from None
    outside = len(by_image.pop(None, ()))
    if outside and not by_image:
        raise InputError(
            f"No row of {path.name} is for an image of the split {split.name}. Give each row a file_name, or an "
            "image_id that is the file's name without its extension."
        )
    if by_image and all(max(row[:4]) <= 1.5 for rows in by_image.values() for row in rows):
        raise InputError(f"The boxes in {path.name} are fractions of the image; COCO's are in pixels.")
    found = {}
    for sample in split.samples:
        table = np.array(by_image.get(sample.name, ())).reshape(-1, 6)
        table = table[np.argsort(-table[:, 4], kind="stable")]
        found[sample.name] = Detections(table[:, :4], table[:, 4], table[:, 5].astype(np.int64))
    return names, found, outside


class _Images:
    """Finds the sample that a row means: by its file name, else by the data set's own id, else by its stem."""

    def __init__(self, split: Split, listed: Sequence[dict[str, Any]] | None) -> None:
        self._split = split
        self._listed = {str(image["id"]): image["file_name"] for image in listed or ()}
        self._by_id = {str(image_id): name for name, image_id in split.image_ids.items()}
        self._by_stem = defaultdict(list)
        for sample in split.samples:
            self._by_stem[_stem_key(sample.path.stem)].append(sample.name)
        self._seen: dict[tuple[str, str], str | None] = {}

    def find(self, row: dict[str, Any]) -> str | None:
        key = (str(row.get("file_name") or ""), str(row.get("image_id") if "file_name" in row else row["image_id"]))
        if key not in self._seen:
            self._seen[key] = self._look_up(key[0] or self._listed.get(key[1]), key[1])
        return self._seen[key]

    def _look_up(self, file_name: str | None, image_id: str) -> str | None:
        if file_name:
            image = self._split.folder.image_for(file_name, Path(self._split.name))
            return image.as_posix() if image and image.as_posix() in self._by_stem[_stem_key(image.stem)] else None
        if self._by_id and image_id.isdigit():
            name = self._by_id.get(image_id)
            return name if name and name in self._by_stem[_stem_key(Path(name).stem)] else None
        matches = self._by_stem[_stem_key(image_id)] or self._by_stem[_stem_key(PureWindowsPath(image_id).stem)]
        if len(matches) > 1:
            raise ValueError(f"image_id {image_id} could be {matches[0]} or {matches[1]}; give each row a file_name")
        return next(iter(matches), None)


def _stem_key(stem: str) -> str:
    """Ultralytics writes a stem of digits as a number."""
    return stem.lstrip("0") if stem.isdigit() else stem.casefold()


def _classes(rows: list[Any], categories: list[Any] | None, split: Split) -> tuple[list[str], list[int]]:
    """Class names, and each row's index into them. A class of the data set that no row has counts as never found."""
    if categories:
        by_id = {str(category["id"]): str(category["name"]) for category in categories}
    elif rows and all("category_name" in row for row in rows):
        named = dict.fromkeys(str(row["category_name"]) for row in rows)
        absent = [name for name in split.names if canonical(name) not in set(map(canonical, named))]
        index = {name: i for i, name in enumerate([*named, *absent])}
        return list(index), [index[str(row["category_name"])] for row in rows]
    elif split.category_ids:
        by_id = {str(category_id): name for name, category_id in split.category_ids.items()}
    else:
        used = {str(row["category_id"]) for row in rows}
        if used and (split.format in ("Pascal VOC", "ExDark") or ("0" in used) == (str(len(split.names)) in used)):
            raise ValueError("it is unclear which class each category_id is; give each row a category_name")
        by_id = {str(i): name for i, name in enumerate(split.names, 0 if "0" in used else 1)}
    index = {category_id: i for i, category_id in enumerate(by_id)}
    if unknown := next((row for row in rows if str(row["category_id"]) not in index), None):
        raise ValueError(f"category_id {unknown['category_id']} is not a class; give each row a category_name")
    return list(by_id.values()), [index[str(row["category_id"])] for row in rows]
