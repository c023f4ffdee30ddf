"""COCO JSON: one file for a split, which lists images, categories and annotations."""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from weatherviz.data.dataset import Role
from weatherviz.data.folder import ALL, Folder, split_named_in
from weatherviz.data.formats.listing import Box, Listing, corners, numbers
from weatherviz.errors import InputError


def load_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from None


def parse_annotation(row: dict[str, Any], names: dict[str, str]) -> Box:
    if (name := names.get(str(row.get("category_id")))) is None:
        raise InputError(f"category {row.get('category_id')} is not among the file's categories")
    crowd, ignore = (str(row.get(key)).lower() in ("1", "true") for key in ("iscrowd", "ignore"))
    role = Role.CROWD if crowd else Role.DIFFICULT if ignore else Role.OBJECT
    area = row["area"] if isinstance(row.get("area"), int | float) and row["area"] > 0 else None
    return Box(name, corners(*numbers(row.get("bbox") or (), 4)[:4]), role, area)


def read(folder: Folder, split: str) -> Listing | None:
    files = [folder.chosen] if folder.chosen else folder.ending(".json")
    files = [file for file in files if file.name.startswith("instances")] or files
    files = [file for file in files if file.suffix.lower() == ".json" and _lists_images(folder.root / file)]
    if not files:
        return None
    listing = Listing("COCO")
    files = [file for file in files if split in (ALL, split_named_in(str(file)))]
    for file in files:
        try:
            _add_file(listing, folder, file)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{file} is not laid out as COCO JSON: {error!r}.") from None
    if len(files) > 1:
        listing.image_ids.clear()  # Each file counts from its own start.
    return listing


def _lists_images(path: Path) -> bool:
    content = path.read_bytes()
    return b'"images"' in content and b'"categories"' in content


def _add_file(listing: Listing, folder: Folder, file: Path) -> None:
    content = load_json(folder.root / file)
    names = {str(category["id"]): str(category["name"]).strip() for category in content["categories"]}
    listing.names = [*listing.names, *names.values()]
    listing.category_ids |= {names[str(category["id"])]: category["id"] for category in content["categories"]}
    rows = defaultdict(list)
    for number, row in enumerate(content.get("annotations", ()), 1):
        rows[str(row["image_id"])].append((f"annotation {number}", row))
    if len({str(entry["id"]) for entry in content["images"]}) < len(content["images"]):
        raise InputError(f"{file} gives two images the same id.")
    for entry in content["images"]:
        own_rows = rows.pop(str(entry["id"]), [])
        if (image := folder.image_for(entry["file_name"], file)) is None:
            listing.absent.append(entry["file_name"])
        elif image in listing.images:
            raise InputError(f"{image} is labelled twice, the second time in {file}; give the JSON file that you mean.")
        else:
            listing.image_ids[image.as_posix()] = entry["id"]
            listing.add(image, file, own_rows, partial(parse_annotation, names=names))
    listing.skipped += [f"{file}, {place}: no image has id {key}" for key, left in rows.items() for place, _ in left]
