"""Cuts augmented batches from a data set. A batch depends on the seed and its step alone."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weatherviz.data.dataset import Split
from weatherviz.data.images import GREY, INPUT_SIDE, Pixels
from weatherviz.training.draws import Draws
from weatherviz.work import ahead

CACHE_BYTES = 6 * 2**30
MIN_VISIBLE = 0.25
MIN_SCALE, MAX_SCALE = 0.4, 1.5
MIN_STRIP = 80
SMALL_CROP = 256
CLEAR_SIDE = 16
"""An object is not shrunk below this many pixels, if it is the one that a strip shows."""

Crop = tuple[Pixels, NDArray[np.float64]]
"""Pixels, and (N, 5) rows of class id and xyxy in those pixels."""


class Batch(NamedTuple):
    """One step's crops. From another process, they arrive as tensors."""

    images: NDArray[np.uint8]
    """(B, H, W, 3) RGB."""
    targets: NDArray[np.float32]
    """(N, 6) rows of image index, class id and a centre-xywh box as fractions of the image."""


class Sampler:
    """Composes crops from what `Draws` draws."""

    def __init__(self, split: Split, seed: int, mix: Mapping[str, float]) -> None:
        self._draws = Draws(split, mix)
        self.examples, self._seed = self._draws.examples, seed
        self._cache: dict[int, Pixels] = {}
        self._cached_bytes = 0

    def decode_all(self, threads: int) -> None:
        """Fill the cache now, so that processes forked later share it."""
        for _ in ahead(self._pixels, range(len(self.examples)), threads):
            if self._cache_is_full():
                break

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

    def whole_objects(self, step: int, count: int, size: int, *, packed: bool = False) -> Batch:
        """Stacks of strips that are each as high as one object needs. Half of the large crops have a large one.

        Args:
            packed: Whether the other strips stand in two columns, which shows about twice the objects.
        """
        rng = np.random.default_rng([self._seed, step])
        columns = 2 if packed else 1
        crops = []
        for _ in range(count):
            large = size > SMALL_CROP and rng.random() < 0.5
            strips = [self._whole_object(rng, (size, size), large=True)] if large else []
            if room := size - sum(len(pixels) for pixels, _ in strips):
                stacks = [self._stack(rng, size // columns, room) for _ in range(columns)]
                strips += [_join([_shuffled(rng, own) for own in stacks], axis=1)] if columns > 1 else stacks[0]
            crops.append(_shuffled(rng, strips))
        return _collate(crops)

    def collages(self, step: int, count: int, size: int) -> Batch:
        """Two rows of one or two images, each near an object. In one crop of four, a row is one whole large object."""
        rng = np.random.default_rng([self._seed, step])
        crops = []
        for _ in range(count):
            large = rng.random() < 0.25
            first = self._whole_object(rng, (size, size), large=True) if large else self._row(rng, size)
            room = size - len(first[0])
            crops.append(_shuffled(rng, [first, self._row(rng, size, room)]) if room else first)
        return _collate(crops)

    def _row(self, rng: np.random.Generator, width: int, height: int | None = None) -> Crop:
        """Images side by side, each at a scale that about fills its part."""
        height, cut = height or round(width * rng.uniform(0.35, 0.65)), round(width * rng.uniform(0.3, 0.7))
        widths = (cut, width - cut) if rng.random() < 0.75 else (width,)
        scales = np.clip(np.divide(widths, INPUT_SIDE), max(height / INPUT_SIDE, MIN_SCALE), 1)
        return _join([self._near_object(rng, (own, height), low) for own, low in zip(widths, scales, strict=True)], 1)

    def _stack(self, rng: np.random.Generator, width: int, room: int) -> list[Crop]:
        """Strips whose heights add up to `room`."""
        strips = []
        while room:
            strips.append(self._whole_object(rng, (width, room), large=False))
            room -= len(strips[-1][0])
        return strips

    def _whole_object(self, rng: np.random.Generator, room_wh: tuple[int, int], *, large: bool) -> Crop:
        """A strip of the room's width. It leaves none of the room's height, or enough for another."""
        if self._draws.has_objects and rng.random() < 0.9:
            index, box = self._draws.object(rng, large=large)
        else:  # A place that may hold nothing.
            index = self._draws.image(rng)
            box = np.tile(rng.uniform(0, 0.85, 2), 2) + np.array([0, 0, 0.15, 0.15])
        object_wh = np.maximum((box[2:] - box[:2]) * self._extent(index, 1), 1)
        high = np.clip((room_wh / object_wh).min(), MIN_SCALE, MAX_SCALE)
        low = min(max(room_wh[0] / INPUT_SIDE, min(CLEAR_SIDE / np.sqrt(object_wh.prod()), 1), MIN_SCALE), high)
        scale = np.exp(rng.uniform(np.log(low), np.log(high)))
        extent, object_wh = self._extent(index, scale), object_wh * scale
        height = round(max(min(object_wh[1] + rng.uniform(0.15, 0.5) * room_wh[0], extent[1]), MIN_STRIP))
        size_wh = (room_wh[0], height if height <= room_wh[1] - MIN_STRIP else room_wh[1])
        centre = np.divide(size_wh, 2) + rng.uniform(-0.45, 0.45, 2) * np.maximum(size_wh - object_wh, 0)
        return self._around(rng, index, size_wh, extent, centre - (box[:2] + box[2:]) / 2 * extent)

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
        index = self._draws.image(rng)
        sample = self.examples[index]
        extent = self._extent(index, np.exp(rng.uniform(np.log(min_scale), np.log(MAX_SCALE))))
        point = rng.random(2)
        if len(sample.class_id) and rng.random() < 0.85:
            weights = self._draws.rarity[sample.class_id]
            box = sample.xyxy[rng.choice(len(weights), p=weights / weights.sum())].astype(np.float64)
            point = (box[:2] + box[2:]) / 2
        return self._around(rng, index, size_wh, extent, rng.uniform(0.2, 0.8, 2) * size_wh - point * extent)

    def _around(
        self, rng: np.random.Generator, index: int, size_wh: tuple[int, int], extent: np.ndarray, corner: np.ndarray
    ) -> Crop:
        """A varied `_cut`, with the image slid until it covers the window or, if it is smaller, lies inside it."""
        slack = size_wh - extent
        corner = corner.clip(np.minimum(slack, 0), np.maximum(slack, 0))
        return _vary(rng, self._cut(index, size_wh, extent, corner), haze_chance=0.2)

    def _cache_is_full(self) -> bool:
        return self._cached_bytes >= CACHE_BYTES

    def _pixels(self, index: int) -> Pixels:
        if index in self._cache:
            return self._cache[index]
        pixels = self.examples[index].pixels()
        if not self._cache_is_full():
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


def _shuffled(rng: np.random.Generator, strips: list[Crop]) -> Crop:
    return _join([strips[index] for index in rng.permutation(len(strips))], axis=0)


def _collate(crops: list[Crop]) -> Batch:
    rows = []
    for index, (pixels, labels) in enumerate(crops):
        low, high = labels[:, 1:3] / len(pixels), labels[:, 3:] / len(pixels)
        rows.append(np.c_[np.full(len(labels), index), labels[:, 0], (low + high) / 2, high - low])
    return Batch(np.stack([pixels for pixels, _ in crops]), np.concatenate(rows).astype(np.float32))
