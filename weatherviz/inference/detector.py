"""The public detector."""

import copy
import math
import os
import threading
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from weatherviz.data.images import INPUT_SIDE, ImageInput, Pixels, fit, read_image, read_reduced
from weatherviz.errors import InputError
from weatherviz.hardware import choose_device
from weatherviz.inference.detections import MAX_CANDIDATES, Detections, Suppression, sigmoid
from weatherviz.inference.letterbox import Letterbox
from weatherviz.inference.shapes import Shapes
from weatherviz.inference.tiles import in_tiles
from weatherviz.inference.weights import ModelFile, Weights
from weatherviz.models import MODELS
from weatherviz.options import CONF, IOU, MAX_SIZE, MIN_SIZE, TILED_SIZE

if TYPE_CHECKING:
    from weatherviz.explain.explainer import Explainer


class Backend(Protocol):
    """Runs a network. Every method may be called from many threads."""

    device: str
    parallel: int
    shapes: Shapes[Any]

    def for_many(self) -> "Backend":
        """A back end that gets through more images when called from several threads, though each takes longer."""

    def prepare(self, canvas_wh: tuple[int, int]) -> object:
        """Do the one-time work for inputs of this size."""

    def __call__(self, canvas: Pixels, min_logit: float, suppression: Suppression | None) -> list[np.ndarray]:
        """What `Proposer` returns, as arrays. It may leave out the anchors that would be suppressed."""


class Detector:
    """A trained model. It holds no state of any call, so threads can share it.

    Attributes:
        name: What it was loaded by.
        title: How pictures and the page name it.
        names: Class names, indexed by class id.
        device: Where and in which precision it runs, in words.
        size, tiled: See `at`.
        parallel: How many threads it takes to keep `for_many` busy.
    """

    def __init__(self, name: str, weights: ModelFile, backend: Backend, torch_device: str = "cpu") -> None:
        self.name = name
        self.title = MODELS[name].title if name in MODELS else _title(weights.path)
        self.weights = weights
        self.names = list(weights.names)
        self.device = backend.device
        self.size, self.tiled, self.parallel = INPUT_SIDE, False, backend.parallel
        self._backend, self._torch_device = backend, torch_device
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
        return self.candidates(image, conf, None if self.tiled else iou).suppress(iou)

    def candidates(self, image: ImageInput, conf: float = CONF, iou: float | None = None) -> Detections:
        """The boxes of at least this confidence. With `iou`, some that it would suppress may be gone already."""
        _check_fraction("conf", conf)
        (pixels, size_wh), find = read_reduced(image, self.size), partial(self._one_pass, conf=conf, iou=iou)
        found = in_tiles(find, pixels, self.size) if self.tiled else find(pixels)
        best = found[np.argsort(-found.confidence, kind="stable")[:MAX_CANDIDATES]]
        return best.resized(pixels.shape[1::-1], size_wh)

    def _letterbox(self, size_wh: tuple[int, int]) -> Letterbox:
        return Letterbox(size_wh, self.weights.stride, INPUT_SIDE if self.tiled else self.size)

    def _one_pass(self, pixels: Pixels, conf: float, iou: float | None) -> Detections:
        letterbox = self._letterbox((pixels.shape[1], pixels.shape[0]))
        # A little low, so that rounding in the back end loses nothing; the exact cut follows.
        min_logit = math.log((conf + 1e-12) / (1 - conf + 1e-6)) - 0.1
        within = letterbox.to_canvas(np.array([0, 0, *letterbox.size_wh])).tolist()
        suppression = None if iou is None else Suppression(iou, within)
        centres, distances, logits = self._backend(letterbox.apply(pixels), min_logit, suppression)
        xyxy = letterbox.to_photo(np.c_[centres - distances[:, :2], centres + distances[:, 2:]])
        found = Detections(xyxy, sigmoid(logits.max(1)), logits.argmax(1))
        return found[(found.confidence >= conf) & (xyxy[:, 2:] > xyxy[:, :2]).all(1)]

    def prepare(self, size_wh: tuple[int, int]) -> None:
        """Compile for photos of this shape now, rather than in the first call that needs it."""
        self._backend.prepare(self._letterbox(size_wh).canvas_wh)
        if self.tiled and max(size_wh) > INPUT_SIDE:
            tile_wh = np.minimum(fit(size_wh, min(self.size, max(size_wh))), INPUT_SIDE).tolist()
            self._backend.prepare(self._letterbox(tile_wh).canvas_wh)

    def keep_shapes(self, count: int) -> None:
        """Bound the memory: forget all but this many of the most recently used input shapes."""
        self._backend.shapes.limit = count

    def at(self, size: int | None = None, *, tiled: bool = False) -> "Detector":
        """The same model, detecting at another size. Heatmaps stay at 640.

        Args:
            size: The long side at which it sees a photo. The default is 640, or 1920 with tiles.
            tiled: Whether to go over the photo in tiles of 640, as well as whole. It is never enlarged for them.
        """
        other = copy.copy(self)
        other.size, other.tiled = (TILED_SIZE if tiled else INPUT_SIDE) if size is None else size, tiled
        if not (isinstance(other.size, int) and MIN_SIZE <= other.size <= MAX_SIZE):
            raise InputError(f"size must be a whole number from {MIN_SIZE} to {MAX_SIZE}, not {size}.")
        return other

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
            self._explainer = self._explainer or Explainer(self.weights, self._torch_device)
            return self._explainer


def _title(path: Path) -> str:
    """Trainers give every run's file the same name, so those take their run's folder as well."""
    if path.stem not in ("best", "last", "weights"):
        return path.stem
    return f"{path.parents[1].name if path.parent.name == 'weights' else path.parent.name}/{path.stem}"


def _check_fraction(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"{name} must be from 0 to 1, not {value}.")


def load(
    name_or_path: str | os.PathLike[str], backend: Literal["auto", "openvino", "torch"] = "auto", device: str = "auto"
) -> Detector:
    """Load ``yolo11``, ``dfa-yolo``, ``fgcv-det``, a file made by `weatherviz train`, or an Ultralytics ``.pt``.

    Args:
        backend: ``auto`` is torch on a GPU and OpenVINO on the CPU, where ``torch`` is the slower float32 reference.
        device: ``cpu``, ``cuda``, ``cuda:N`` or ``mps``. ``auto`` is ``cuda`` where there is one, else ``cpu``.
    """
    if backend not in ("auto", "openvino", "torch"):
        raise InputError(f"backend must be auto, openvino or torch, not {backend!r}.")
    if backend == "openvino" and device not in ("auto", "cpu"):
        raise InputError(f"The openvino back end runs on the CPU, not on {device}.")
    device = choose_device("cpu" if backend == "openvino" else device)
    weights: ModelFile
    if Path(name_or_path).suffix.lower() == ".pt" and Path(name_or_path).is_file():
        from weatherviz.inference.checkpoint import Checkpoint

        weights = Checkpoint.open(Path(name_or_path))
    else:
        weights = Weights.open(name_or_path)
    if backend == "torch" or device != "cpu":
        from weatherviz.inference.torch_backend import TorchBackend

        return Detector(os.fspath(name_or_path), weights, TorchBackend(weights, device), device)
    from weatherviz.inference.openvino_backend import OpenVINOBackend

    return Detector(os.fspath(name_or_path), weights, OpenVINOBackend(weights))


Models = Sequence[str | os.PathLike[str] | Detector] | str | os.PathLike[str] | Detector | None


def load_all(models: Models, device: str = "auto") -> list[Detector]:
    """The given models without repeats and with distinct titles, or the three shipped ones."""
    detectors: dict[str, Detector] = {}
    titles: Counter[str] = Counter()
    chosen = [models] if isinstance(models, str | os.PathLike | Detector) else models
    for model in MODELS if chosen is None else chosen:
        if (name := model.name if isinstance(model, Detector) else os.fspath(model)) not in detectors:
            detector = detectors[name] = copy.copy(model) if isinstance(model, Detector) else load(model, device=device)
            titles[detector.title] += 1
            detector.title += f" ({titles[detector.title]})" if titles[detector.title] > 1 else ""
    return list(detectors.values())
