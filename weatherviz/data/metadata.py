"""What is known about each image besides its labels: the columns of ``metadata.csv``, or else its sub-folder."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from weatherviz.data.folder import Folder
from weatherviz.errors import InputError

FILE = "metadata.csv"


def read_metadata(folder: Folder) -> dict[Path, dict[str, str]]:
    """The row of each image that has one."""
    if not (files := [file for file in folder.files if file.name.lower() == FILE]):
        return _sub_folders(folder.images)
    found: dict[Path, dict[str, str]] = {}
    for file in files:
        for row in parse_metadata(folder.text(file)):
            image = folder.image_for(row.pop("file_name"), file)
            if image and found.setdefault(image, row) != row:
                raise InputError(f"{file} describes {image} twice, in different ways.")
    if not found:
        raise InputError(f"No file_name in {files[0]} is an image of {folder.name}.")
    return found


def parse_metadata(text: str) -> list[dict[str, str]]:
    """The rows below the line that names the columns. Spreadsheets may put a title above it, and use semicolons."""
    if not (header := re.search(r"^(.*[,;\t])?[ \"]*file[ _]?name\b.*", text, re.IGNORECASE | re.MULTILINE)):
        raise InputError(f"{FILE} needs a line that names its columns, one of them file_name.")
    body, delimiter = io.StringIO(text[header.start() :]), max(",;\t", key=header[0].count)
    try:
        first, *rest = (
            [cell.strip() for cell in row] for row in csv.reader(body, delimiter=delimiter, skipinitialspace=True)
        )
    except csv.Error as error:
        raise InputError(f"{FILE} is not valid CSV: {error}.") from None
    columns = [re.sub("^file ?name$", "file_name", name.lower()) for name in first]
    table = [{name: cell for name, cell in zip(columns, row, strict=False) if name and cell} for row in rest]
    return [row | {"file_name": PureWindowsPath(row["file_name"]).as_posix()} for row in table if "file_name" in row]


def _sub_folders(images: list[Path]) -> dict[Path, dict[str, str]]:
    """Each image's folders, less those that all the images share."""
    members = defaultdict(list)
    for image in images:
        members[image.parts[:-1]].append(image)
    shared = set.intersection(*map(set, members)) if members else set()
    names = {parts: "/".join(part for part in parts if part not in shared) for parts in members}
    return {image: {"folder": name} for parts, name in names.items() if name for image in members[parts]}
