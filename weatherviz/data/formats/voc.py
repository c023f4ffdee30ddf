"""Pascal VOC, as DAWN and RTTS use it: an XML file for each image. Its `size` and `filename` are not trusted."""

from pathlib import Path
from xml.etree import ElementTree

from weatherviz.data.dataset import Role
from weatherviz.data.folder import Folder, in_split, split_named_in
from weatherviz.data.formats.listing import Box, Listing, lines, numbers
from weatherviz.errors import InputError


def parse_object(element: ElementTree.Element) -> Box:
    if not (name := element.findtext("name", "").strip()):
        raise ValueError("the object has no name")
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    xyxy = numbers([element.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")], 4)
    return Box(name, xyxy, Role.DIFFICULT if difficult else Role.OBJECT)


def read(folder: Folder, split: str) -> Listing | None:
    if not (labels := folder.pair(folder.ending(".xml"))):
        return None
    listing = Listing("Pascal VOC")
    for image in _split_images(listing, folder, split):
        if (label := labels.get(image)) is None:
            listing.images[image] = None
            continue
        try:
            root = ElementTree.fromstring((folder.root / label).read_bytes().strip())
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise InputError(f"{label} is not valid XML: {error}.") from None
        if root.tag != "annotation":
            raise InputError(f"{label} is not a Pascal VOC file: it starts with <{root.tag}>, not <annotation>.")
        objects = [(f"object {number}", element) for number, element in enumerate(root.findall("object"), 1)]
        listing.add(image, label, objects, parse_object)
    return listing


def _split_images(listing: Listing, folder: Folder, split: str) -> list[Path]:
    sets = [file for file in folder.ending(".txt") if file.parent.name in ("Main", "ImageSets") and file.stem.isalpha()]
    if not (sets := [file for file in sets if split_named_in(file.stem) == split]):
        return in_split(folder.images, split)
    stems = (stem for file in sets for _, stem in lines(folder.text(file)))
    return listing.find(folder, (f"{stem}.jpg" for stem in stems), sets[0])
