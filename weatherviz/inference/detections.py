"""Boxes with their scores and classes."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from weatherviz.errors import InputError

MAX_DETECTIONS = 300
MAX_CANDIDATES = 10_000


class Suppression(NamedTuple):
    """How boxes are going to be suppressed: at this IoU, once clipped to a part of the network's input."""

    iou: float
    within_xyxy: list[float]


@dataclass(frozen=True, eq=False)
class Detections:
    """N boxes, best first. `xyxy` is (N, 4), in pixels of the upright original."""

    xyxy: NDArray[np.float32]
    confidence: NDArray[np.float32]
    class_id: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.confidence)

    def __getitem__(self, index: slice | NDArray[Any]) -> "Detections":
        """The boxes chosen by a slice, a mask or an array of indices."""
        return Detections(self.xyxy[index], self.confidence[index], self.class_id[index])

    def resized(self, from_wh: tuple[int, ...], to_wh: tuple[int, ...]) -> "Detections":
        """The same boxes, on the image at another size."""
        return replace(self, xyxy=(self.xyxy * np.divide(to_wh * 2, from_wh * 2)).astype(np.float32))

    def suppress(self, iou: float) -> "Detections":
        """Drop each box that overlaps a better one of its class by more than `iou`, and keep the best 300."""
        return self[self.survivors(iou)]

    def survivors(self, iou: float) -> NDArray[np.int64]:
        xywh = np.c_[self.xyxy[:, :2], self.xyxy[:, 2:] - self.xyxy[:, :2]].astype(np.float64)
        kept = [np.empty(0, np.int64)]
        for class_id in np.unique(self.class_id):
            members = np.flatnonzero(self.class_id == class_id)
            survivors = cv2.dnn.NMSBoxes(xywh[members], self.confidence[members], 0, iou)
            kept.append(members[np.asarray(survivors, np.int64)])
        return np.sort(np.concatenate(kept))[:MAX_DETECTIONS]


def box_iou(first: NDArray[np.floating], second: NDArray[np.floating]) -> NDArray[np.floating]:
    """(N, M) intersection over union of (N, 4) and (M, 4) xyxy boxes."""
    a, b = first[:, None], second[None]
    overlap = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(min=0).prod(2)
    union = (a[..., 2:] - a[..., :2]).prod(2) + (b[..., 2:] - b[..., :2]).prod(2) - overlap
    return overlap / union.clip(min=1e-9)


def sigmoid(logits: NDArray[np.floating]) -> NDArray[np.float32]:
    return (1 / (1 + np.exp(-logits.astype(np.float64)))).astype(np.float32)


def checked_box(box: ArrayLike, size_wh: tuple[int, int]) -> NDArray[np.float64]:
    """A user's box, clipped to the image."""
    try:
        xyxy = np.asarray(box, np.float64).ravel()
    except (TypeError, ValueError):
        raise InputError(f"The box must be four numbers, not {box!r}.") from None
    inside = xyxy.clip(0, size_wh * 2) if len(xyxy) == 4 else np.zeros(4)
    if not (inside[2:] > inside[:2]).all():
        size = f"{size_wh[0]} x {size_wh[1]}"
        raise InputError(
            f"The box must be left, top, right, bottom in pixels of the {size} image, not {xyxy.tolist()}."
        )
    return inside
