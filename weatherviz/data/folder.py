"""The files of a data set. Readers choose among these and open no path that a file names, so they cannot leave it."""

import re
import shutil
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePath, PureWindowsPath

from weatherviz.data.archive import unpack
from weatherviz.data.images import SUFFIXES
from weatherviz.errors import InputError
from weatherviz.files import find_files

ALL = "all"
SPLITS = ("train", "val", "test")
_SPLIT_WORDS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"} | {s: s for s in SPLITS}


def split_named_in(text: str) -> str | None:
    """The split that a name such as ``valid``, ``instances_val2017`` or ``VisDrone2019-DET-test-dev`` ends on."""
    return next((_SPLIT_WORDS[w] for w in reversed(re.findall("[a-z]+", text.lower())) if w in _SPLIT_WORDS), None)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8.") from None


class Folder:
    """A data set given as a folder, a zip, or its YAML or JSON file. A zip stays unpacked while this object lives.

    Attributes:
        files: Every file, relative to `root`.
        chosen: The YAML or JSON file, if one was given.
    """

    def __init__(self, path: Path, unpack_in: Path | None = None) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        root, self.chosen = path.resolve(), None
        self.name = root.name
        if root.is_file() and root.suffix.lower() == ".zip":
            self.name, root = root.stem, Path(tempfile.mkdtemp(prefix="weatherviz-", dir=unpack_in))
            weakref.finalize(self, shutil.rmtree, root, ignore_errors=True)
            unpack(path, root)
        elif root.is_file():
            if root.suffix.lower() not in (".yaml", ".yml", ".json"):
                raise InputError(f"{path.name} is not a data set: give a folder, a zip, or a YAML or COCO JSON file.")
            file, root = root, root.parents[1] if root.parent.name.lower() == "annotations" else root.parent
            self.name, self.chosen = root.name, file.relative_to(root)
        files = [Path(*file.parts[len(root.parts) :]) for file in find_files(root)]
        # A zip usually wraps everything in one folder.
        while files and not self.chosen and all(f.parts[0] == files[0].parts[0] != f.name for f in files):
            if split_named_in(files[0].parts[0]) or files[0].parts[0] == "images":
                break
            root, files = root / files[0].parts[0], [Path(*file.parts[1:]) for file in files]
        self.root, self.files = root, files
        self.images = [file for file in files if file.suffix.lower() in SUFFIXES and not _is_mask(file)]
        self._by_stem = defaultdict(list)
        for image in self.images:
            self._by_stem[image.stem.casefold()].append(image)

    def ending(self, *endings: str) -> list[Path]:
        return [file for file in self.files if file.name.lower().endswith(endings)]

    def text(self, file: Path) -> str:
        return read_text(self.root / file)

    def image_for(self, name: str, near: PurePath) -> Path | None:
        """The image with the stem of `name`. Of several, the one whose path is most like those of `name` and `near`."""
        hint = PureWindowsPath(name)
        candidates = self._by_stem.get(hint.stem.casefold(), [])
        if len(candidates) < 2:
            return next(iter(candidates), None)

        def likeness(image: Path) -> tuple[int, bool, bool, int]:
            shared = len(set(image.parts[:-1]) & {*hint.parts[:-1], *near.parts[:-1]})
            return shared, split_of(image) == split_of(near / "_"), image.name == hint.name, -len(image.parts)

        best, second = sorted(candidates, key=likeness, reverse=True)[:2]
        if likeness(best) == likeness(second):
            raise InputError(f"The labels in {near} could belong to {best} or to {second}; remove or rename one.")
        return best

    def pair(self, labels: Iterable[Path]) -> dict[Path, Path]:
        """The label file of each image that has one: ``x.txt`` or ``x.jpg.txt`` for ``x.jpg``."""
        pairs: dict[Path, Path] = {}
        for label in labels:
            name = label.stem if Path(label.stem).suffix.lower() in SUFFIXES else label.name
            image = self.image_for(name, label) or self.image_for(label.name, label)
            if image and pairs.setdefault(image, label) != label:
                raise InputError(f"{image} has two label files, {pairs[image]} and {label}; remove one.")
        return pairs


def _is_mask(file: Path) -> bool:
    return file.parent.name in ("SegmentationClass", "SegmentationObject")


def split_of(file: PurePath) -> str | None:
    """The split that a file's folders name."""
    return split_named_in(str(file.parent))


def in_split(images: Iterable[Path], split: str) -> list[Path]:
    return [image for image in images if split in (ALL, split_of(image))]
