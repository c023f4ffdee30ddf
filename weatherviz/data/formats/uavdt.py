"""UAVDT: a folder of numbered frames for each sequence, with ``_gt_whole.txt`` and ``_gt_ignore.txt`` files."""

import re
from collections import defaultdict

from weatherviz.data.dataset import Role
from weatherviz.data.folder import ALL, Folder, split_of
from weatherviz.data.formats.listing import Box, Listing, class_name, corners, lines, numbers

NAMES = ("car", "truck", "bus")


def parse_object(row: str) -> tuple[float, Box]:
    """The frame and box of ``frame,target,left,top,width,height,out of view,occlusion,category``."""
    frame, _, *xywh, _, _, category = numbers(row.rstrip(",").split(","), 9)[:9]
    return frame, Box(class_name(NAMES, category, first=1), corners(*xywh))


def parse_region(row: str) -> tuple[float, Box]:
    frame, _, *xywh = numbers(row.split(",")[:6], 6)
    return frame, Box("", corners(*xywh), Role.REGION)


def read(folder: Folder, split: str) -> Listing | None:
    objects, regions, attributes = (
        {file.name[: -len(ending)].strip(): file for file in folder.ending(ending)}
        for ending in ("_gt_whole.txt", "_gt_ignore.txt", "_attr.txt")
    )
    if not objects:
        return None
    listing, sequences = Listing("UAVDT", NAMES), defaultdict(list)
    for image in folder.images:
        sequence = next((name for name in image.parts if name in objects), image.parent.name)
        if split in (ALL, split_of(attributes.get(sequence, image))):
            sequences[sequence].append(image)
    for sequence, images in sequences.items():
        frames = defaultdict(list)
        for files, parser in ((objects, parse_object), (regions, parse_region)):
            if file := files.get(sequence):
                for frame, box in listing.parse(file, lines(folder.text(file)), parser):
                    frames[frame].append(box)
        for image in images:
            number = re.search(r"\d+$", image.stem)
            listing.images[image] = frames[int(number[0])] if number and sequence in objects else None
    return listing
