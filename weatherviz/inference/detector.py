"""The public detector."""

import copy
import math
import os
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from weatherviz.data.images import ImageInput, Pixels, read_image
from weatherviz.errors import InputError
from weatherviz.hardware import has_cuda
from weatherviz.inference.detections import Detections, sigmoid
from weatherviz.inference.letterbox import Letterbox
from weatherviz.inference.weights import ModelFile, Weights
from weatherviz.models import MODELS
from weatherviz.options import CONF, IOU

if TYPE_CHECKING:
    from weatherviz.explain.explainer import Explainer

MAX_CANDIDATES = 10_000


class Backend(Protocol):
    """Runs a `Proposer`. Every method may be called from many threads."""

    device: str

    def for_many(self) -> "Backend":
        """A back end that gets through more images when called from several threads, though each takes longer."""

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

    def __init__(self, name: str, weights: ModelFile, backend: Backend) -> None:
        self.name = name
        self.title = MODELS[name].title if name in MODELS else _title(weights.path)
        self.weights = weights
        self.names = list(weights.names)
        self.device = backend.device
        self._backend = backend
        self._explainer: Explainer | None = None
        self._lock = threading.Lock()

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
        letterbox = Letterbox((pixels.shape[1], pixels.shape[0]), self.weights.stride)
        # A little low, so that rounding in the back end loses nothing; the exact cut follows.
        min_logit = math.log((conf + 1e-12) / (1 - conf + 1e-6)) - 0.1
        centres, distances, logits = self._backend(letterbox.apply(pixels), min_logit)
        xyxy = letterbox.to_photo(np.c_[centres - distances[:, :2], centres + distances[:, 2:]])
        confidence = sigmoid(logits.max(1))
        found = Detections(xyxy, confidence, logits.argmax(1))
        found = found[(confidence >= conf) & (xyxy[:, 2:] > xyxy[:, :2]).all(1)]
        return found[np.argsort(-found.confidence, kind="stable")[:MAX_CANDIDATES]]

    def prepare(self, size_wh: tuple[int, int]) -> None:
        """Compile for photos of this shape now, rather than in the first call that needs it."""
        self._backend.prepare(Letterbox(size_wh, self.weights.stride).canvas_wh)

    def for_many(self) -> "Detector":
        """The same model, tuned for several threads that work through many images."""
        other = copy.copy(self)
        other._backend = self._backend.for_many()
        return other

    def explain(
        self,
        image: ImageInput,
        box: Sequence[float] | NDArray[np.floating] | None = None,
        method: str | None = None,
        depth: str | None = None,
        label: str | None = None,
    ) -> NDArray[np.float32]:
        """A heatmap of the image's height and width, from 0 to 1. It is all zero where there is nothing to explain.

        Args:
            box: Pixel xyxy of one object, found or missed. Without it, the map is for all detections.
            method: ``gradcam``, ``gradcam++``, ``hirescam``, ``layercam`` or ``eigencam``.
            depth: ``head``, ``neck`` or ``backbone``.
            label: The class to explain. The default is the best one for a box, and all for the whole image.
        """
        pixels = read_image(image)
        return self.explainer.explain(pixels, box, method, depth, label).at_size((pixels.shape[1], pixels.shape[0]))

    @property
    def explainer(self) -> "Explainer":
        """The torch network behind heatmaps, loaded on first use."""
        from weatherviz.explain.explainer import Explainer

        with self._lock:
            self._explainer = self._explainer or Explainer(self.weights)
            return self._explainer


def _title(path: Path) -> str:
    """Trainers give every run's file the same name, so those take their run's folder as well."""
    if path.stem not in ("best", "last", "weights"):
        return path.stem
    return f"{path.parents[1].name if path.parent.name == 'weights' else path.parent.name}/{path.stem}"


def _check_fraction(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"{name} must be from 0 to 1, not {value}.")


def load(name_or_path: str | os.PathLike[str], backend: Literal["auto", "openvino", "torch"] = "auto") -> Detector:
    """Load ``yolo11``, ``dfa-yolo``, ``fgcv-det``, a file made by `weatherviz train`, or an Ultralytics ``.pt``.

    Args:
        backend: ``auto`` is torch where there is a CUDA GPU, and OpenVINO on the CPU otherwise. Without a GPU,
            ``torch`` is the slower float32 reference.
    """
    if backend not in ("auto", "openvino", "torch"):
        raise InputError(f"backend must be auto, openvino or torch, not {backend!r}.")
    weights: ModelFile
    if Path(name_or_path).suffix.lower() == ".pt" and Path(name_or_path).is_file():
        from weatherviz.inference.checkpoint import Checkpoint

        weights = Checkpoint.open(Path(name_or_path))
    else:
        weights = Weights.open(name_or_path)
    if backend == "torch" or (backend == "auto" and has_cuda()):
        from weatherviz.inference.torch_backend import TorchBackend

        return Detector(os.fspath(name_or_path), weights, TorchBackend(weights, "cuda" if has_cuda() else "cpu"))
    from weatherviz.inference.openvino_backend import OpenVINOBackend

    return Detector(os.fspath(name_or_path), weights, OpenVINOBackend(weights))


Models = Sequence[str | os.PathLike[str] | Detector] | str | os.PathLike[str] | Detector | None


def load_all(models: Models) -> list[Detector]:
    """The given models without repeats and with distinct titles, or the three shipped ones."""
    detectors: dict[str, Detector] = {}
    titles: Counter[str] = Counter()
    chosen = [models] if isinstance(models, str | os.PathLike | Detector) else models
    for model in MODELS if chosen is None else chosen:
        if (name := model.name if isinstance(model, Detector) else os.fspath(model)) not in detectors:
            detector = detectors[name] = copy.copy(model) if isinstance(model, Detector) else load(model)
            titles[detector.title] += 1
            detector.title += f" ({titles[detector.title]})" if titles[detector.title] > 1 else ""
    return list(detectors.values())
