"""A user's own Ultralytics checkpoint, behind the interface of our weights and networks."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn.tasks import torch_safe_load

from weatherviz.errors import InputError
from weatherviz.nets.network import DetectionNetwork

HEADS = ("Detect", "v10Detect")


class UltralyticsNetwork(DetectionNetwork):
    """Runs a `DetectionModel`'s layers in two parts, so that heatmaps can start between backbone and neck."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        model = model.float().eval().fuse(verbose=False)
        *layers, self.head = model.model
        self.layers: Any = nn.ModuleList(layers)
        if self.head.cv2 is None:  # Fusing an end-to-end head keeps only its one-to-one branches.
            self.head.cv2, self.head.cv3 = self.head.one2one_cv2, self.head.one2one_cv3
        self.strides = tuple(int(stride) for stride in self.head.stride)
        self._neck_start = len(model.yaml["backbone"])
        read_by_neck = {index for layer in [*layers[self._neck_start :], self.head] for index in _sources(layer)}
        self._neck_inputs = sorted(index for index in read_by_neck if index < self._neck_start)
        for module in self.modules():
            if isinstance(module, nn.Upsample):
                module.recompute_scale_factor = None  # Absent from checkpoints of older torch versions.

    def _run(self, layers: Any, outputs: dict[int, Tensor], wanted: list[int]) -> list[Tensor]:
        for layer in layers:
            inputs = [outputs[index] for index in _sources(layer)]
            outputs[layer.i] = layer(inputs[0] if isinstance(layer.f, int) else inputs)
        return [outputs[index] for index in wanted]

    def run_backbone(self, images: Tensor) -> list[Tensor]:
        return self._run(self.layers[: self._neck_start], {-1: images}, self._neck_inputs)

    def run_neck(self, levels: list[Tensor]) -> list[Tensor]:
        outputs = dict(zip(self._neck_inputs, levels, strict=True))
        return self._run(self.layers[self._neck_start :], outputs, _sources(self.head))

    def last_blocks(self) -> list[nn.Module]:
        return [self.layers[index] for index in _sources(self.head)]


def _sources(layer: Any) -> list[int]:
    """The layers that a layer reads. Negative numbers in a model count back from it."""
    return [index if index >= 0 else layer.i + index for index in ([layer.f] if isinstance(layer.f, int) else layer.f)]


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    names: tuple[str, ...]
    stride: int

    @classmethod
    def open(cls, path: Path) -> "Checkpoint":
        model = _load_model(path)
        head = model.model[-1]
        names = model.names.values() if isinstance(model.names, dict) else model.names
        return cls(path.absolute(), tuple(map(str, names)), max(32, int(head.stride.max())))

    def network(self) -> UltralyticsNetwork:
        return UltralyticsNetwork(_load_model(self.path))


def _load_model(path: Path) -> Any:
    """Unpickle with `weights_only`, which builds Ultralytics' and torch's layers and refuses anything else."""
    with tempfile.TemporaryDirectory() as folder:
        # Ultralytics rewrites some file names, and downloads what it then cannot find.
        copy = shutil.copyfile(path, Path(folder, "model.pt"))
        try:
            saved = torch_safe_load(copy, safe_only=True)[0]
        except Exception as error:
            raise InputError(
                f"{path} is damaged, or holds objects other than stock Ultralytics layers, which could run code."
            ) from error
    model = saved.get("ema") or saved.get("model")
    if not isinstance(layers := getattr(model, "model", None), nn.Sequential):
        raise InputError(f"{path} is not an Ultralytics checkpoint.")
    if (head := type(layers[-1]).__name__) not in HEADS:
        raise InputError(f"{path} has a {head} head, not a YOLO detection head; score its output with --predictions.")
    if model.yaml.get("channels", 3) != 3:
        raise InputError(f"{path} reads {model.yaml['channels']} channels, not RGB.")
    if not all(torch.isfinite(parameter).all() for parameter in model.parameters()):
        raise InputError(f"{path} is damaged: it holds values that are not finite.")
    return model
