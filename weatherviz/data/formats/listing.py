"""What a format's reader returns, and the parsing of rows that the text formats share."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from weatherviz.data.dataset import Role
from weatherviz.data.folder import Folder
from weatherviz.errors import InputError


class Box(NamedTuple):
    """A label. `area` is given only where it differs from the box's own, as for a COCO mask."""

    name: str
    xyxy: Sequence[float]
    role: Role = Role.OBJECT
    area: float | None = None


@dataclass
class Listing:
    """A split's images, relative to the data set's folder, each with its boxes or None if it has no label file.

    Attributes:
        names: The classes, where the format declares them.
        fractional: Whether coordinates are fractions of the image rather than pixels.
        skipped: Where and why each unreadable row was skipped.
        absent: Images that the labels name and the folder does not hold.
    """

    format: str
    names: Sequence[str] = ()
    fractional: bool = False
    images: dict[Path, list[Box] | None] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    image_ids: dict[str, int | str] = field(default_factory=dict)
    category_ids: dict[str, int | str] = field(default_factory=dict)

    def find(self, folder: Folder, names: Iterable[str], source: Path) -> list[Path]:
        """The images that a file lists by name."""
        found = {name: folder.image_for(name, source) for name in names}
        self.absent += [name for name, image in found.items() if image is None]
        return [image for image in found.values() if image]

    def parse[Row, Parsed](
        self, file: Path, rows: Iterable[tuple[str, Row]], parser: Callable[[Row], Parsed]
    ) -> list[Parsed]:
        """Parse rows, each given with its place in the file. An `InputError` stops all; other errors skip the row."""
        parsed = []
        for place, row in rows:
            try:
                parsed.append(parser(row))
            except InputError as error:
                raise InputError(f"{file}, {place}: {error}.") from None
            except (ValueError, TypeError) as error:
                self.skipped.append(f"{file}, {place}: {error}")
        return parsed

    def add[Row](self, image: Path, file: Path, rows: Sequence[tuple[str, Row]], parser: Callable[[Row], Box]) -> None:
        """Add an image, unless none of its rows can be read: it would pass for an image with no object."""
        if (boxes := self.parse(file, rows, parser)) or not rows:
            self.images[image] = boxes

    def add_files(
        self, folder: Folder, images: Iterable[Path], labels: Mapping[Path, Path], parser: Callable[[str], Box]
    ) -> None:
        """Add images whose labels are a text file each, with a box on each line."""
        for image in images:
            if label := labels.get(image):
                self.add(image, label, lines(folder.text(label)), parser)
            else:
                self.images[image] = None


def lines(text: str) -> list[tuple[str, str]]:
    """The lines that are not blank or comments, each with its place."""
    numbered = enumerate(map(str.strip, text.splitlines()), 1)
    return [(f"line {number}", line) for number, line in numbered if line.strip(",") and line[:2] not in ("# ", "% ")]


def numbers(fields: Sequence[object], least: int) -> list[float]:
    try:
        values = [float(value) for value in fields]  # type: ignore[arg-type]
    except (ValueError, TypeError):
        values = []
    if len(values) < least or not all(map(math.isfinite, values)):
        raise ValueError(f"expected {least} numbers, not {' '.join(map(str, fields))[:60]!r}")
    return values


def corners(left: float, top: float, width: float, height: float) -> tuple[float, float, float, float]:
    return left, top, left + width, top + height


def class_name(names: Sequence[str], class_id: float, first: int = 0) -> str:
    """An id out of range means that all the others may be shifted too, so it is an error and not a row to skip."""
    if not (class_id.is_integer() and first <= class_id < first + len(names)):
        raise InputError(f"class {class_id:g} does not exist; ids run from {first} to {first + len(names) - 1}")
    return names[int(class_id) - first]
