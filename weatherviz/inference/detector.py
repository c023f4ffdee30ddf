"""The public detector."""

import math
import os
from typing import Literal, Protocol

import numpy as np

from weatherviz.data.images import ImageInput, Pixels, read_image
from weatherviz.errors import InputError
from weatherviz.hardware import has_cuda
from weatherviz.inference.detections import CONF, IOU, Detections
from weatherviz.inference.letterbox import Letterbox
from weatherviz.inference.weights import Weights
from weatherviz.models import MODELS

MAX_CANDIDATES = 10_000


class Backend(Protocol):
    """Runs a `Proposer`. Every method may be called from many threads."""

    device: str

    def prepare(self, canvas_wh: tuple[int, int]) -> object:
        """Do the one-time work for inputs of this size."""

    def __call__(self, canvas: Pixels, min_logit: float) -> list[np.ndarray]:
        """What `Proposer` returns, as arrays."""


class Detector:
    """A trained model. It holds no state of any call, so threads can share it.

    Attributes:
        name: What it was loaded by.
        title: How pictures and the page name it.
        names: Class names, indexed by class id.
        device: Where and in which precision it runs, in words.
    """

    def __init__(self, name: str, weights: Weights, backend: Backend) -> None:
        self.name = name
        self.title = MODELS[name].title if name in MODELS else f"{weights.path.parent.name}/{weights.path.stem}"
        self.weights = weights
        self.names = list(weights.names)
        self.device = backend.device
        self._backend = backend

    def __repr__(self) -> str:
        return f"Detector({self.name!r}, on {self.device})"

    def detect(self, image: ImageInput, conf: float = CONF, iou: float = IOU) -> Detections:
        """Find the objects in a photo: at most 300, best first.

        Args:
            image: A path, a PIL image or an RGB array.
            conf: The lowest confidence to keep.
            iou: Of two boxes of one class that overlap by more than this, only the better is kept.
        """
        _check_fraction("iou", iou)
        return self.candidates(image, conf).suppress(iou)

    def candidates(self, image: ImageInput, conf: float = CONF) -> Detections:
        """The boxes of at least this confidence before overlaps are suppressed."""
        _check_fraction("conf", conf)
        pixels = read_image(image)
        letterbox = Letterbox((pixels.shape[1], pixels.shape[0]))
        # A little low, so that rounding in the back end loses nothing; the exact cut follows.
        min_logit = math.log((conf + 1e-12) / (1 - conf + 1e-6)) - 0.1
        centres, distances, logits = self._backend(letterbox.apply(pixels), min_logit)
        xyxy = letterbox.to_photo(np.c_[centres - distances[:, :2], centres + distances[:, 2:]])
        confidence = (1 / (1 + np.exp(-logits.max(1).astype(np.float64)))).astype(np.float32)
        found = Detections(xyxy, confidence, logits.argmax(1))
        found = found[(confidence >= conf) & (xyxy[:, 2:] > xyxy[:, :2]).all(1)]
        return found[np.argsort(-found.confidence, kind="stable")[:MAX_CANDIDATES]]

    def prepare(self, size_wh: tuple[int, int]) -> None:
        """Compile for photos of this shape now, rather than in the first call that needs it."""
        self._backend.prepare(Letterbox(size_wh).canvas_wh)


def _check_fraction(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"{name} must be from 0 to 1, not {value}.")


def load(name_or_path: str | os.PathLike[str], backend: Literal["auto", "openvino", "torch"] = "auto") -> Detector:
    """Load ``yolo11``, ``dfa-yolo``, ``fgcv-det``, or a weights file made by `weatherviz train`.

    Args:
        backend: ``auto`` is torch where there is a CUDA GPU, and OpenVINO on the CPU otherwise. Without a GPU,
            ``torch`` is the slower float32 reference.
    """
    if backend not in ("auto", "openvino", "torch"):
        raise InputError(f"backend must be auto, openvino or torch, not {backend!r}.")
    weights = Weights.open(name_or_path)
    if backend == "torch" or (backend == "auto" and has_cuda()):
        from weatherviz.inference.torch_backend import TorchBackend

        return Detector(os.fspath(name_or_path), weights, TorchBackend(weights, "cuda" if has_cuda() else "cpu"))
    from weatherviz.inference.openvino_backend import OpenVINOBackend

    return Detector(os.fspath(name_or_path), weights, OpenVINOBackend(weights))
