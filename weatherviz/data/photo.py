"""One picture to look at, reduced to what the page and the drawings need."""

import importlib.util
import uuid
from dataclasses import dataclass
from pathlib import Path

from weatherviz.data.images import INPUT_SIDE, ImageInput, Pixels, read_image, shrink

SHOWN_SIDE = 2048


@dataclass(frozen=True, eq=False)
class Photo:
    """`seen` holds the very pixels that a network makes of the original; `shown` is larger, for people."""

    key: str
    name: str
    size_wh: tuple[int, int]
    seen: Pixels
    shown: Pixels

    @classmethod
    def open(cls, image: ImageInput, name: str, shown_side: int = SHOWN_SIDE) -> "Photo":
        pixels = read_image(image, name)
        size_wh = (pixels.shape[1], pixels.shape[0])
        return cls(uuid.uuid4().hex, name, size_wh, shrink(pixels, INPUT_SIDE), shrink(pixels, shown_side))

    @property
    def seen_wh(self) -> tuple[int, int]:
        return self.seen.shape[1], self.seen.shape[0]

    @property
    def scale_xy(self) -> tuple[float, float]:
        """From pixels of `seen` to pixels of the original."""
        return self.size_wh[0] / self.seen_wh[0], self.size_wh[1] / self.seen_wh[1]


def street_photo() -> Path:
    """The photo inside the Ultralytics package, found without the seconds that importing it takes."""
    spec = importlib.util.find_spec("ultralytics")
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent / "assets" / "bus.jpg"
