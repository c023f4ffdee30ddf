"""VisDrone-DET: for each image, rows of ``left,top,width,height,score,category,truncation,occlusion``."""

from weatherviz.data.dataset import Role
from weatherviz.data.folder import Folder, in_split
from weatherviz.data.formats.listing import Box, Listing, class_name, corners, lines, numbers

NAMES = ("pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus", "motor")


def parse_row(row: str) -> Box:
    *xywh, score, category = numbers(row.rstrip(",").split(","), 6)[:6]
    # Categories 0 and 11 are "ignored region" and "others".
    if not (name := class_name(("", *NAMES, ""), category)):
        return Box("", corners(*xywh), Role.REGION)
    return Box(name, corners(*xywh), Role.OBJECT if score else Role.DIFFICULT)


def read(folder: Folder, split: str) -> Listing | None:
    files = [file for file in folder.ending(".txt") if file.parent.name.lower() == "annotations"]
    if not any(row.count(",") >= 5 for file in files[:20] for _, row in lines(folder.text(file))):
        return None
    listing, labels = Listing("VisDrone", NAMES), folder.pair(files)
    listing.add_files(folder, in_split(folder.images, split), labels, parse_row)
    return listing
