"""Inference on the CPU, through OpenVINO."""

import contextlib
import copy
import os
import sys
import tempfile
import threading
import warnings
import zipfile
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from weatherviz.data.images import Pixels
from weatherviz.files import cache_folder, digest, replacing, source_digest
from weatherviz.hardware import core_limit
from weatherviz.inference.shapes import Shapes
from weatherviz.inference.weights import ModelFile
from weatherviz.options import PARALLEL_IMAGES

# OpenVINO reports each import to its makers, unless this module cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402

CACHED_GRAPHS = 24

_core = ov.Core()
_conversion_lock = threading.Lock()


class OpenVINOBackend:
    """Converts a network once, keeps the graph on disk, and compiles it for each input shape when first needed."""

    parallel = PARALLEL_IMAGES

    def __init__(self, weights: ModelFile) -> None:
        self._precision = "bf16" if "BF16" in _core.get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "f32"
        self.device = f"CPU, OpenVINO {self._precision.replace('f32', 'float32')}"
        self._graph = _cached_graph(weights)
        # One image at a time fills every core, so callers take turns.
        self._streams = 1
        self.shapes = Shapes[SimpleQueue[ov.InferRequest]]()

    def for_many(self) -> "OpenVINOBackend":
        other = copy.copy(self)
        other._streams = min(core_limit() or _core.get_property("CPU", "RANGE_FOR_STREAMS")[1], PARALLEL_IMAGES)
        other.shapes = Shapes()
        return other

    def prepare(self, canvas_wh: tuple[int, int]) -> SimpleQueue[ov.InferRequest]:
        return self.shapes.get(canvas_wh, self._compile)

    def _compile(self, canvas_wh: tuple[int, int]) -> SimpleQueue[ov.InferRequest]:
        # A fixed shape runs an eighth faster than a dynamic one, and DSA's sampling needs it.
        blank, graph = np.zeros((1, canvas_wh[1], canvas_wh[0], 3), np.uint8), self._graph.clone()
        graph.reshape({0: list(blank.shape)})
        # Pinned threads would crowd every process onto the same cores.
        config = {
            "NUM_STREAMS": self._streams,
            "INFERENCE_NUM_THREADS": core_limit(),
            "INFERENCE_PRECISION_HINT": self._precision,
            "ENABLE_CPU_PINNING": False,
        }
        compiled, idle = _core.compile_model(graph, "CPU", config), SimpleQueue[ov.InferRequest]()
        compiled.create_infer_request().infer([blank, np.zeros(1, np.float32)])
        for _ in range(self._streams):
            idle.put(compiled.create_infer_request())
        return idle

    def __call__(self, canvas: Pixels, min_logit: float, suppression: object) -> list[np.ndarray]:
        idle = self.prepare((canvas.shape[1], canvas.shape[0]))
        request = idle.get()
        try:
            return list(request.infer([canvas[None], np.array([min_logit], np.float32)], share_inputs=True).values())
        finally:
            idle.put(request)


def _cached_graph(weights: ModelFile) -> ov.Model:
    """The converted graph. The cache only saves time: a damaged or unwritable one is done without."""
    folder = cache_folder() / "openvino"
    # The graph changes with the weights, with OpenVINO, and with the code that it is traced from.
    code = source_digest("nets/*.py", "inference/proposals.py", "inference/checkpoint.py", "inference/openvino_*.py")
    path = folder / f"{digest(weights.path.read_bytes(), ov.get_version(), code)}.graph"
    with _conversion_lock:
        with contextlib.suppress(OSError, zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
            return _core.read_model(archive.read("model.xml"), archive.read("model.bin"))
        graph = _convert(weights)
        with contextlib.suppress(OSError):
            _store(graph, path)
        return graph


def _store(graph: ov.Model, path: Path) -> None:
    """Write the graph as one zip, whose checksums reveal damage, and drop the oldest graphs."""
    with tempfile.TemporaryDirectory() as folder, replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        ov.save_model(graph, Path(folder, "model.xml"), compress_to_fp16=False)
        for name in ("model.xml", "model.bin"):
            archive.write(Path(folder, name), name)
    for old in sorted(path.parent.glob("*.graph"), key=os.path.getmtime)[:-CACHED_GRAPHS]:
        old.unlink()


def _convert(weights: ModelFile) -> ov.Model:
    import torch

    # torch 2.16 took this out of its public names. Its successor, torch.export, makes converting five times as slow.
    from torch.jit._trace import trace

    from weatherviz.inference.proposals import Proposer

    example = (torch.zeros(1, 128, 192, 3, dtype=torch.uint8), torch.tensor([-1e9]))
    inputs = [(ov.PartialShape([1, -1, -1, 3]), ov.Type.u8), (ov.PartialShape([1]), ov.Type.f32)]
    with torch.no_grad(), warnings.catch_warnings():
        # The tracer warns of values that become constants: channel counts and APConv's padding, as intended.
        warnings.simplefilter("ignore")
        traced = trace(Proposer(weights.network()), example, check_trace=False)
        return ov.convert_model(traced, example_input=example, input=inputs)
