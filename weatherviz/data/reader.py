"""Opening a data set: recognising its format, choosing a split, and turning a listing into samples."""

import os
from pathlib import Path

import numpy as np

from weatherviz.data.dataset import Role, Sample, Split
from weatherviz.data.folder import ALL, SPLITS, Folder, split_named_in
from weatherviz.data.formats import coco, exdark, uavdt, visdrone, voc, yolo
from weatherviz.data.formats.listing import Box, Listing
from weatherviz.data.images import read_size
from weatherviz.data.metadata import read_metadata
from weatherviz.errors import InputError

READERS = (yolo.read, visdrone.read, uavdt.read, exdark.read, coco.read, voc.read, yolo.read_darknet)
"""In order of preference, for a folder that holds its labels in several formats."""


def read_split(dataset: str | os.PathLike[str] | Folder, split: str | None = None) -> Split:
    """Read ``train``, ``val``, ``test`` or ``all``. The default is the first of test, val and all that has labels."""
    folder = dataset if isinstance(dataset, Folder) else Folder(Path(dataset))
    if split not in (None, ALL) and not (split := split_named_in(split or "")):
        raise InputError(f"The split must be one of {', '.join(SPLITS)} or {ALL}.")
    if not folder.images:
        raise InputError(f"{folder.name} holds no images.")
    metadata = read_metadata(folder)
    for name in [split] if split else ["test", "val", ALL]:
        listing = _list(folder, name, metadata)
        if any(listing.images.values()):
            return _assemble(folder, name, listing, metadata)
        if listing.skipped:
            raise InputError(f"No label of {folder.name} can be read. The first: {listing.skipped[0]}.")
    absent = f" Its labels name images that it does not hold, such as {listing.absent[0]}." if listing.absent else ""
    raise InputError(f"{folder.name} ({listing.format}) has no labelled images in the split {name}.{absent}")


def read_training_split(dataset: Path) -> Split:
    """The train split, or everything if the data set is not split."""
    folder = Folder(dataset)
    metadata = read_metadata(folder)
    return read_split(folder, "train" if any(_list(folder, name, metadata).images for name in SPLITS) else ALL)


def _list(folder: Folder, split: str, metadata: dict[Path, dict[str, str]]) -> Listing:
    for read in READERS:
        if (listing := read(folder, split)) is None:
            continue
        chosen = {image for image, row in metadata.items() if split_named_in(row.get("split", "")) == split}
        if chosen and not listing.images and not listing.skipped and (whole := read(folder, ALL)):
            whole.images = {image: boxes for image, boxes in whole.images.items() if image in chosen}
            return whole
        return listing
    raise InputError(
        f"{folder.name} has no labels in a known format: YOLO (with data.yaml or classes.txt), Pascal VOC, "
        "COCO JSON, VisDrone, ExDark or UAVDT."
    )


def _assemble(folder: Folder, split: str, listing: Listing, metadata: dict[Path, dict[str, str]]) -> Split:
    labelled = {image: boxes for image, boxes in sorted(listing.images.items()) if boxes is not None}
    used = {box.name for boxes in labelled.values() for box in boxes if box.role != Role.REGION}
    class_ids = {name: index for index, name in enumerate(dict.fromkeys(listing.names or sorted(used)))}
    samples, unreadable = [], []
    for image, boxes in labelled.items():
        try:
            size_wh = read_size(folder.root / image, str(image))
        except InputError as error:
            unreadable.append(str(error).rstrip("."))
            continue
        columns = _columns(boxes, class_ids, size_wh, fractional=listing.fractional)
        listing.skipped += [f"{image}: a box has no area inside the image"] * (len(boxes) - len(columns[0]))
        samples.append(Sample(folder.root / image, image.as_posix(), size_wh, *columns, metadata.get(image, {})))
    missing = [str(image) for image, boxes in listing.images.items() if boxes is None]
    left_out = {
        "Images with no label file, left out": missing,
        "Images named in the labels but not found": listing.absent,
        "Unreadable images, left out": unreadable,
        "Skipped rows": listing.skipped,
    }
    notes = [f"{what}: {len(cases):,}. The first: {cases[0]}." for what, cases in left_out.items() if cases]
    if not any((sample.role == Role.OBJECT).any() for sample in samples):
        raise InputError(" ".join([f"{folder.name} has no usable boxes in the split {split}.", *notes]))
    counts, ids = (len(missing), len(listing.skipped)), (listing.image_ids, listing.category_ids)
    return Split(folder, split, listing.format, tuple(class_ids), samples, *counts, notes, *ids)


def _columns(
    boxes: list[Box], class_ids: dict[str, int], size_wh: tuple[int, int], *, fractional: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Pixel corners, class ids, roles and areas of the boxes that cover some of the image."""
    xyxy = np.array([box.xyxy for box in boxes], np.float64).reshape(-1, 4) * (size_wh * 2 if fractional else 1)
    stated = np.array([box.area for box in boxes], np.float64)
    area = np.where(np.isnan(stated), (xyxy[:, 2:] - xyxy[:, :2]).prod(1), stated)
    class_id = np.array([-1 if box.role == Role.REGION else class_ids[box.name] for box in boxes], np.int64)
    inside = xyxy.clip(0, size_wh * 2)
    keep = (inside[:, 2:] > inside[:, :2]).all(1)
    return xyxy[keep], class_id[keep], np.array([box.role for box in boxes], np.uint8)[keep], area[keep]
