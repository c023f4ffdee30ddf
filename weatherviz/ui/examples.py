"""The photos on offer: the bundled street photo, and a few from the user's data set."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice

from weatherviz.data.folder import Folder, split_of
from weatherviz.data.images import Pixels, read_image, shrink
from weatherviz.data.metadata import read_metadata
from weatherviz.data.photo import street_photo
from weatherviz.data.weather import degrade
from weatherviz.errors import InputError
from weatherviz.views.html import jpeg_uri

FROM_DATA = 12


@dataclass(frozen=True)
class Example:
    caption: str
    name: str
    load: Callable[[], Pixels]
    thumbnail: str


def _example(caption: str, name: str, load: Callable[[], Pixels]) -> Example:
    return Example(caption, name, load, jpeg_uri(shrink(load(), 200)))


def find_examples(data: Folder | None) -> list[Example]:
    street = read_image(street_photo())
    examples = [
        _example("street", "street.jpg", lambda: street),
        _example("street in fog", "street-fog.jpg", lambda: degrade(street, "fog", 1.5)),
    ]
    if data is None:
        return examples
    metadata = read_metadata(data)
    # The models may have trained on the train split. Take one image of each condition first.
    images = [image for image in data.images if split_of(image) != "train"] or data.images
    kinds = {", ".join(v for k, v in metadata.get(image, {}).items() if k != "split"): image for image in images}
    captions = {image: caption for caption, image in kinds.items()}
    spread = images[:: max(len(images) // FROM_DATA, 1)]
    for image in islice(dict.fromkeys([*captions, *spread]), FROM_DATA):
        with contextlib.suppress(InputError):
            load = partial(read_image, data.root / image, image.name)
            examples.append(_example(captions.get(image) or image.stem, image.name, load))
    return examples
