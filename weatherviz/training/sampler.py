"""Cuts augmented batches from a data set. A batch depends on the seed and its step alone."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weatherviz.data.dataset import Role, Sample, Split
from weatherviz.data.images import GREY, INPUT_SIDE, Pixels, read_image, shrink
from weatherviz.errors import InputError

CACHE_BYTES = 6 * 2**30
MIN_VISIBLE = 0.25
MIN_SCALE = 0.4

Crop = tuple[Pixels, NDArray[np.float64]]
"""Pixels, and (N, 5) rows of class id and xyxy in those pixels."""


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


@dataclass(frozen=True)
class Batch:
    images: NDArray[np.uint8]
    """(B, H, W, 3) RGB."""
    targets: NDArray[np.float32]
    """(N, 6) rows of image index, class id and a centre-xywh box as fractions of the image."""


class Sampler:
    """Draws images by source and by the rarity of their classes, and composes crops from them.

    Args:
        mix: The share of each value in the ``source`` column of the data set's metadata. Without one, a source's
            share grows with the square root of its size, so that a small source is not drowned.
    """

    def __init__(self, split: Split, seed: int, mix: Mapping[str, float]) -> None:
        self.examples = [Example.of(sample) for sample in split.samples]
        self._seed = seed
        counts = np.bincount(np.concatenate([s.class_id for s in self.examples]), minlength=len(split.names))
        self._rarity = np.sqrt(counts.max() / counts.clip(min=1))
        self._chances = self._image_chances(mix)
        self._cache: dict[int, Pixels] = {}
        self._cached_bytes = 0

    def _image_chances(self, mix: Mapping[str, float]) -> NDArray[np.float64]:
        sources = np.array([sample.source for sample in self.examples])
        sizes = Counter(sources.tolist())
        if mix and set(mix) != set(sizes):
            known = ", ".join(sorted(filter(None, sizes))) or "none"
            raise InputError(f"The mix must give a share to each source in metadata.csv, and no other: {known}.")
        chances = np.sqrt([self._rarity[sample.class_id].max(initial=1) for sample in self.examples])
        for source, size in sizes.items():
            chances[sources == source] *= mix.get(source, size**0.5) / chances[sources == source].sum()
        return chances / chances.sum()

    def strips(self, step: int, count: int, size: int, *, fill: bool = False) -> Batch:
        """Crops around objects; two in three stack two strips from different images.

        Args:
            fill: Whether to suit large crops. An image's long side is then at least the crop's, so that little is
                grey, and stacking is rarer the larger the crop, so that tall objects are seen whole.
        """
        rng = np.random.default_rng([self._seed, step])
        min_scale = max(size / INPUT_SIDE, MIN_SCALE) if fill else MIN_SCALE
        crops, stacking = [], 2 / 3 * (MIN_SCALE / min_scale) ** 2
        for _ in range(count):
            cut = round(size * rng.uniform(0.35, 0.65))
            heights = (cut, size - cut) if rng.random() < stacking else (size,)
            crops.append(_join([self._near_object(rng, (size, height), min_scale) for height in heights], axis=0))
        return _collate(crops)

    def mosaics(self, step: int, count: int, size: int, *, single: bool) -> Batch:
        """Four images that meet at a random point, as in the papers; or, for the last steps, one whole image."""
        rng = np.random.default_rng([self._seed, step])
        return _collate([self._mosaic(rng, size, single=single) for _ in range(count)])

    def _mosaic(self, rng: np.random.Generator, size: int, *, single: bool) -> Crop:
        scale = rng.uniform(0.5, 1.5) * size / INPUT_SIDE

        def place(size_wh: tuple[int, int], point: Any) -> Crop:
            """A random image, laid so that the same relative point of image and window coincide."""
            index = int(rng.integers(len(self.examples)))
            extent = self._extent(index, scale)
            return self._cut(index, size_wh, extent, (size_wh - extent) * point)

        if single:
            crop = place((size, size), rng.uniform(0.2, 0.8, 2))
        else:
            x, y = (rng.uniform(0.1, 0.9, 2) * size).astype(int).tolist()
            top = _join([place((x, y), (1, 1)), place((size - x, y), (0, 1))], axis=1)
            bottom = _join([place((x, size - y), (1, 0)), place((size - x, size - y), (0, 0))], axis=1)
            crop = _join([top, bottom], axis=0)
        return _vary(rng, crop, haze_chance=0)

    def _near_object(self, rng: np.random.Generator, size_wh: tuple[int, int], min_scale: float) -> Crop:
        index = int(rng.choice(len(self.examples), p=self._chances))
        sample = self.examples[index]
        extent = self._extent(index, np.exp(rng.uniform(np.log(min_scale), np.log(1.5))))
        point = rng.random(2)
        if len(sample.class_id) and rng.random() < 0.85:
            weights = self._rarity[sample.class_id]
            box = sample.xyxy[rng.choice(len(weights), p=weights / weights.sum())].astype(np.float64)
            point = (box[:2] + box[2:]) / 2
        # Slide the image until it covers the window or, if it is smaller, lies inside it.
        slack = size_wh - extent
        corner = (rng.uniform(0.2, 0.8, 2) * size_wh - point * extent).clip(np.minimum(slack, 0), np.maximum(slack, 0))
        return _vary(rng, self._cut(index, size_wh, extent, corner), haze_chance=0.2)

    def _pixels(self, index: int) -> Pixels:
        if index in self._cache:
            return self._cache[index]
        pixels = self.examples[index].pixels()
        if self._cached_bytes + pixels.nbytes <= CACHE_BYTES:
            self._cache[index] = pixels
            self._cached_bytes += pixels.nbytes
        return pixels

    def _extent(self, index: int, scale: float) -> NDArray[np.float64]:
        """Width and height of an image at a scale."""
        size_wh = np.array(self._pixels(index).shape[1::-1], dtype=np.float64)
        return size_wh * (scale * INPUT_SIDE / size_wh.max())

    def _cut(
        self, index: int, size_wh: tuple[int, int], extent: NDArray[np.float64], corner: NDArray[np.float64]
    ) -> Crop:
        """A window showing the image at size `extent`, with its top left at `corner`."""
        sample, pixels = self.examples[index], self._pixels(index)
        zoom = extent / pixels.shape[1::-1]
        # OpenCV maps pixel centres, where boxes count from pixel edges.
        transform = np.c_[np.diag(zoom), corner + (zoom - 1) / 2]
        window = cv2.warpAffine(pixels, transform, size_wh, borderValue=GREY)
        whole = sample.xyxy * np.tile(extent, 2) + np.tile(corner, 2)
        visible = whole.clip(0, np.tile(size_wh, 2))
        whole_wh, visible_wh = whole[:, 2:] - whole[:, :2], visible[:, 2:] - visible[:, :2]
        # A large object is still plain to see when the window holds only a part of it.
        enough = visible_wh.prod(1) >= MIN_VISIBLE * np.minimum(whole_wh.prod(1), np.prod(size_wh))
        keep = enough & (visible_wh >= 2).all(1)
        return window, np.c_[sample.class_id, visible][keep]


def _vary(rng: np.random.Generator, crop: Crop, haze_chance: float) -> Crop:
    """Random mirroring, saturation, gain and flat haze."""
    pixels, labels = crop
    if rng.random() < 0.5:
        pixels, labels = cv2.flip(pixels, 1), labels.copy()
        labels[:, [1, 3]] = pixels.shape[1] - labels[:, [3, 1]]
    saturation, gain = rng.uniform(0.4, 1.5), rng.uniform(0.65, 1.35)
    transmission = rng.uniform(0.4, 1) if rng.random() < haze_chance else 1
    colours = (saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])) * gain * transmission
    haze = np.full(3, rng.uniform(150, 240) * (1 - transmission))
    return cv2.transform(pixels, np.c_[colours, haze]), labels


def _join(crops: list[Crop], axis: int) -> Crop:
    """Stack crops downwards (axis 0) or to the right (axis 1)."""
    step = np.array([0, axis, 1 - axis, axis, 1 - axis])
    starts = np.cumsum([0] + [pixels.shape[axis] for pixels, _ in crops[:-1]])
    labels = [labels + step * start for (_, labels), start in zip(crops, starts, strict=True)]
    return np.concatenate([pixels for pixels, _ in crops], axis), np.concatenate(labels)


def _collate(crops: list[Crop]) -> Batch:
    rows = []
    for index, (pixels, labels) in enumerate(crops):
        low, high = labels[:, 1:3] / len(pixels), labels[:, 3:] / len(pixels)
        rows.append(np.c_[np.full(len(labels), index), labels[:, 0], (low + high) / 2, high - low])
    return Batch(np.stack([pixels for pixels, _ in crops]), np.concatenate(rows).astype(np.float32))
