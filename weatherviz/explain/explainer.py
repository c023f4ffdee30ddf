"""Heatmaps for a whole image, for one box, and for an object that was missed."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from weatherviz.classes import canonical
from weatherviz.data.images import Pixels
from weatherviz.errors import InputError
from weatherviz.explain.blocks import Inside, look_inside
from weatherviz.explain.forward import ForwardPass
from weatherviz.explain.methods import layer_map
from weatherviz.inference.detections import checked_box, sigmoid
from weatherviz.inference.letterbox import Letterbox
from weatherviz.inference.proposals import Proposer
from weatherviz.inference.weights import ModelFile
from weatherviz.options import BOX_DEPTH, BOX_METHOD, CONF, DEPTHS, IMAGE_DEPTH, IMAGE_METHOD, IOU, METHODS

NOISE = 1e-4
"""A map whose strongest cell adds less than this to a logit is empty."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """The box and score that a map explains. `rival` is a class that scores higher in the same cell, and its score."""

    label: str
    confidence: float
    xyxy: NDArray[np.float32]
    rival: tuple[str, float] | None


@dataclass(frozen=True, eq=False)
class Heatmap:
    """`values` run from 0 to 1 over the photo, at the network's resolution. They explain `targets` scores."""

    values: NDArray[np.float32]
    method: str
    depth: str
    targets: int
    candidate: Candidate | None

    def at_size(self, size_wh: tuple[int, int]) -> NDArray[np.float32]:
        return _normalised(cv2.resize(self.values, size_wh))


class Explainer:
    """Keeps the forward pass of the latest image, so that a further box costs only a short backward pass."""

    def __init__(self, weights: ModelFile, device: str) -> None:
        self._weights = weights
        with torch.inference_mode(False):
            proposer = Proposer(weights.network())
            self.proposer = proposer.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._latest: ForwardPass | None = None
        self._lock = threading.Lock()

    def explain(
        self,
        pixels: Pixels,
        box: Sequence[float] | NDArray[np.floating] | None = None,
        method: str | None = None,
        depth: str | None = None,
        label: str | None = None,
        conf: float = CONF,
        iou: float = IOU,
    ) -> Heatmap:
        """See `Detector.explain`. `conf` and `iou` decide which detections the whole-image map is for."""
        method = _method_key(method or (IMAGE_METHOD if box is None else BOX_METHOD))
        if (depth := depth or (IMAGE_DEPTH if box is None else BOX_DEPTH)) not in DEPTHS:
            raise InputError(f"Unknown depth {depth!r}; choose from {', '.join(DEPTHS)}.")
        names = self._weights.names
        class_ids = [index for index, name in enumerate(names) if label is None or canonical(name) == canonical(label)]
        if not class_ids:
            raise InputError(f"The model has no class {label!r}; it has {', '.join(names)}.")
        with self._lock, torch.inference_mode(False), torch.enable_grad():
            forward, candidate = self._forward(pixels), None
            if box is None:
                anchors = [anchor for anchor in forward.detections(conf, iou) if anchor.class_id in class_ids]
            else:
                anchor, xyxy = forward.best_for(checked_box(box, (pixels.shape[1], pixels.shape[0])), class_ids)
                scores = sigmoid(forward.logits[anchor.level][:, anchor.cell])
                best = int(scores.argmax())
                rival = None if best in class_ids else (names[best], float(scores[best]))
                anchors, candidate = (
                    [anchor],
                    Candidate(names[anchor.class_id], float(scores[anchor.class_id]), xyxy, rival),
                )
            layers = forward.gradients(anchors, depth) if anchors else []
        values = np.zeros(forward.letterbox.scaled_wh[::-1], np.float32)
        for activations, gradients in layers:
            values += forward.letterbox.crop(layer_map(method, activations, gradients))
        return Heatmap(_normalised(values), method, depth, len(anchors), candidate)

    def inside(self, pixels: Pixels, box: Sequence[float] | NDArray[np.floating]) -> Inside:
        """What the papers' blocks did at an object."""
        with self._lock, torch.inference_mode(False), torch.enable_grad():
            forward = self._forward(pixels)
        return look_inside(
            self.proposer.network,
            forward.recorded,
            forward.letterbox,
            checked_box(box, (pixels.shape[1], pixels.shape[0])),
        )

    def _forward(self, pixels: Pixels) -> ForwardPass:
        letterbox = Letterbox((pixels.shape[1], pixels.shape[0]), self._weights.stride)
        canvas = letterbox.apply(pixels)
        if not (self._latest and self._latest.letterbox == letterbox and np.array_equal(self._latest.canvas, canvas)):
            self._latest = None  # Free the old graph before building the next.
            self._latest = ForwardPass(self.proposer, canvas, letterbox)
        return self._latest


def _method_key(name: str) -> str:
    if (key := name.lower().replace("-", "").replace("plusplus", "++")) not in METHODS:
        raise InputError(f"Unknown method {name!r}; choose from {', '.join(METHODS)}.")
    return key


def _normalised(values: NDArray[np.float32]) -> NDArray[np.float32]:
    peak = values.max()
    return np.divide(values, peak, out=values) if peak > NOISE else np.zeros_like(values)
