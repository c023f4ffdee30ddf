"""The weights file: half-precision safetensors whose metadata says what the tensors are."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from safetensors import SafetensorError, safe_open

from weatherviz.errors import InputError
from weatherviz.files import replacing
from weatherviz.models import MODELS, Architecture

if TYPE_CHECKING:
    from weatherviz.nets.network import DetectionNetwork, Network

FORMAT = "weatherviz-weights"
FORMAT_VERSION = 1

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "weights" if (_PACKAGE / "weights").is_dir() else _PACKAGE.parent / "weights"
"""Inside the package when installed from a wheel; beside it in a clone."""


class ModelFile(Protocol):
    """What inference needs of a file: ours, or an Ultralytics checkpoint."""

    @property
    def path(self) -> Path: ...
    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def stride(self) -> int: ...
    def network(self) -> "DetectionNetwork": ...


@dataclass(frozen=True)
class Weights:
    """A weights file and its metadata. `training` lists the runs that made it, oldest first."""

    path: Path
    architecture: Architecture
    names: tuple[str, ...]
    training: list[dict[str, Any]]
    stride: ClassVar[int] = 32

    @classmethod
    def open(cls, name_or_path: str | os.PathLike[str]) -> "Weights":
        """Read the metadata of a shipped model or of a file. This needs no torch."""
        path = SHIPPED / f"{name_or_path}.safetensors" if name_or_path in MODELS else Path(name_or_path).absolute()
        if not path.is_file():
            raise InputError(f"{name_or_path} is neither a weights file nor one of the models: {', '.join(MODELS)}.")
        try:
            with safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
        except (OSError, SafetensorError) as error:
            raise InputError(f"{path} is not a readable safetensors file: {error}") from error
        if metadata.get("format") != FORMAT:
            raise InputError(f"{path} was not made by `weatherviz train`.")
        if (version := metadata.get("format_version")) != str(FORMAT_VERSION):
            raise InputError(f"{path} has weights format {version}, which needs a newer weatherviz.")
        try:
            fields = json.loads(metadata["architecture"])
            fields |= {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
            architecture = Architecture(**fields)
            return cls(path, architecture, tuple(json.loads(metadata["classes"])), json.loads(metadata["training"]))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} has damaged metadata: {error}") from error

    def network(self) -> "Network":
        """A new float32 network holding these weights."""
        from safetensors.torch import load_file

        from weatherviz.nets.network import Network

        network = Network(self.architecture, len(self.names))
        tensors = load_file(self.path)
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise InputError(f"{self.path} is damaged: it holds values that are not finite.")
        for key in [key for key in tensors if key.endswith(".running_std")]:
            tensors[key.removesuffix("std") + "var"] = tensors.pop(key).float().square()
        try:
            network.load_state_dict(tensors)
        except RuntimeError as error:
            raise InputError(f"{self.path} holds tensors that do not fit the architecture it names.") from error
        return network.eval()

    def save(self, network: "Network") -> None:
        from safetensors.torch import save

        state = network.state_dict()
        # BatchNorm's variances can leave half precision's range at either end; their roots do not.
        for key in [key for key in state if key.endswith(".running_var")]:
            state[key.removesuffix("var") + "std"] = state.pop(key).sqrt()
        tensors = {
            key: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
            for key, tensor in state.items()
        }
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise InputError("The weights do not fit half precision; train with a lower --rate.")
        metadata = {
            "format": FORMAT,
            "format_version": str(FORMAT_VERSION),
            "architecture": json.dumps(asdict(self.architecture)),
            "classes": json.dumps(self.names),
            "training": json.dumps(self.training),
        }
        with replacing(self.path) as scratch:
            scratch.write_bytes(save(tensors, metadata))
