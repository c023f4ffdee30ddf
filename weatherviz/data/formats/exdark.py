"""ExDark: for each image, a ``bbGt`` file with rows of ``Class left top width height ...``."""

from pathlib import Path

from weatherviz.data.folder import ALL, SPLITS, Folder, in_split
from weatherviz.data.formats.listing import Box, Listing, corners, lines, numbers


def parse_row(row: str) -> Box:
    name, *fields = row.split()
    return Box(name, corners(*numbers(fields[:4], 4)))


def read(folder: Folder, split: str) -> Listing | None:
    files = [file for file in folder.ending(".txt") if "." in file.stem]
    if not any("bbGt" in folder.text(file) for file in files[:20]):
        return None
    listing = Listing("ExDark")
    listing.add_files(folder, _split_images(listing, folder, split), folder.pair(files), parse_row)
    return listing


def _split_images(listing: Listing, folder: Folder, split: str) -> list[Path]:
    """By ``imageclasslist.txt``, whose rows start with a file name and end with 1, 2 or 3 for train, val and test."""
    if split == ALL or not (tables := folder.ending("imageclasslist.txt")):
        return in_split(folder.images, split)
    rows = (row.split() for _, row in lines(folder.text(tables[0])))
    return listing.find(folder, (row[0] for row in rows if row[-1] == str(SPLITS.index(split) + 1)), tables[0])
