"""What training takes from a data set, and how often it draws each image and object."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weatherviz.data.dataset import Role, Sample, Split
from weatherviz.data.images import GREY, INPUT_SIDE, Pixels, read_image, shrink
from weatherviz.errors import InputError


class Example(NamedTuple):
    """What training takes from a sample. Boxes are fractions of the image; `unlabelled` ones are painted over."""

    path: Path
    source: str
    xyxy: NDArray[np.float32]
    class_id: NDArray[np.int64]
    unlabelled: NDArray[np.float32]

    @classmethod
    def of(cls, sample: Sample) -> "Example":
        xyxy = (sample.xyxy / (sample.size_wh * 2)).clip(0, 1).astype(np.float32)
        single = sample.role <= Role.DIFFICULT
        return cls(sample.path, sample.metadata.get("source", ""), xyxy[single], sample.class_id[single], xyxy[~single])

    def pixels(self) -> Pixels:
        """The image at no more than `INPUT_SIDE`, grey where it holds objects that have no box of their own."""
        pixels = shrink(read_image(self.path), INPUT_SIDE)
        if not len(self.unlabelled):
            return pixels
        hidden = np.zeros(pixels.shape[:2], bool)
        for boxes, value in ((self.unlabelled, True), (self.xyxy, False)):
            for left, top, right, bottom in (boxes * (pixels.shape[1::-1] * 2)).round().astype(int):
                hidden[top:bottom, left:right] = value
        return np.where(hidden[..., None], np.array(GREY, np.uint8), pixels)


class Draws:
    """Draws by source and by the rarity of classes.

    Args:
        mix: The share of each value in the ``source`` column of the data set's metadata. Without one, a source's
            share grows with the square root of its size, so that a small source is not drowned.
    """

    def __init__(self, split: Split, mix: Mapping[str, float]) -> None:
        self.examples = [Example.of(sample) for sample in split.samples]
        sources = np.array([sample.source for sample in self.examples])
        sizes = Counter(sources.tolist())
        if mix and set(mix) != set(sizes):
            known = ", ".join(sorted(filter(None, sizes))) or "none"
            raise InputError(f"The mix must give a share to each source in metadata.csv, and no other: {known}.")
        shares = {source: mix.get(source, size**0.5) for source, size in sizes.items()}
        class_id = np.concatenate([sample.class_id for sample in self.examples])
        counts = np.bincount(class_id, minlength=len(split.names))
        self.rarity = np.sqrt(counts.max() / counts.clip(min=1))
        rarest = np.sqrt([self.rarity[sample.class_id].max(initial=1) for sample in self.examples])
        self._images = _by_source(rarest, sources, shares).cumsum()

        crowds = np.array([len(sample.class_id) for sample in self.examples])
        self._image_of = np.repeat(np.arange(len(crowds)), crowds)
        self._boxes = np.concatenate([sample.xyxy for sample in self.examples]).astype(np.float64)
        self.has_objects = bool(len(class_id))
        side = np.sqrt((self._boxes[:, 2:] - self._boxes[:, :2]).prod(1)).clip(min=1e-4)
        # A strip around one object of a crowd shows its neighbours too.
        weights = self.rarity[class_id] ** 1.5 * np.sqrt(side / crowds[self._image_of])
        chances = _by_source(weights, sources[self._image_of], shares)
        self._any, self._large = chances.cumsum(), (chances * side).cumsum()

    def image(self, rng: np.random.Generator) -> int:
        return _draw(rng, self._images)

    def object(self, rng: np.random.Generator, *, large: bool) -> tuple[int, NDArray[np.float64]]:
        """An image and one of its boxes. With `large`, the chances also grow with the side, whatever the source."""
        index = _draw(rng, self._large if large else self._any)
        return int(self._image_of[index]), self._boxes[index]


def _draw(rng: np.random.Generator, running_sum: NDArray[np.float64]) -> int:
    return int(running_sum.searchsorted(rng.random() * running_sum[-1]))


def _by_source(weights: np.ndarray, sources: np.ndarray, shares: Mapping[str, float]) -> NDArray[np.float64]:
    """Chances in proportion to the weights within each source."""
    chances = weights.copy()
    for source in set(sources.tolist()):
        chances[sources == source] *= shares[source] / weights[sources == source].sum()
    return chances / chances.sum()
