"""Inference in torch: half precision on a GPU, and the float32 reference on a CPU, through the same code."""

import copy
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import batched_nms

from weatherviz.data.images import Pixels
from weatherviz.inference.batching import Batcher
from weatherviz.inference.detections import MAX_CANDIDATES, Suppression
from weatherviz.inference.proposals import DenseProposer
from weatherviz.inference.shapes import Shapes
from weatherviz.inference.weights import ModelFile
from weatherviz.options import PARALLEL_IMAGES

GPU_BATCH = 32

Outputs = tuple[Tensor, Tensor, Tensor]
"""What `DenseProposer` returns."""

_capturing = threading.Lock()


class TorchBackend:
    def __init__(self, weights: ModelFile, device: str) -> None:
        self._where = torch.device(device)
        if self._where.type == "cuda" and self._where.index is None:
            # The current GPU is a setting of each thread.
            self._where = torch.device("cuda", torch.cuda.current_device())
        cpu = self._where.type == "cpu"
        gpu = torch.cuda.get_device_name(self._where) if self._where.type == "cuda" else "Apple GPU"
        self.device = "CPU, torch float32" if cpu else f"{gpu}, float16"
        self.parallel = PARALLEL_IMAGES if cpu else GPU_BATCH
        proposer: Any = DenseProposer(weights.network())
        self._proposer = proposer.to(
            self._where, torch.float32 if cpu else torch.half, memory_format=torch.channels_last
        )
        self.shapes = Shapes[Callable[[Tensor], Outputs]]()
        self._batcher: Batcher[Outputs] | None = None

    def for_many(self) -> "TorchBackend":
        other = copy.copy(self)
        other._batcher = Batcher(self._run_batch, self.parallel, torch.OutOfMemoryError)
        return other

    def prepare(self, canvas_wh: tuple[int, int]) -> None:
        if self._batcher is None:
            self.shapes.get(canvas_wh, self._compile)

    @torch.inference_mode()
    def _compile(self, canvas_wh: tuple[int, int]) -> Callable[[Tensor], Outputs]:
        blank = torch.zeros(1, canvas_wh[1], canvas_wh[0], 3, dtype=torch.uint8, device=self._where)
        self._proposer(blank)
        return _graphed(self._proposer, blank) if blank.is_cuda else self._proposer

    def _run_batch(self, canvases: list[Pixels]) -> list[Outputs]:
        centres, distances, logits = self._proposer(torch.from_numpy(np.stack(canvases)).to(self._where))
        return [(centres, *own) for own in zip(distances, logits, strict=True)]

    def _run_single(self, canvas: Pixels) -> Outputs:
        run = self.shapes.get((canvas.shape[1], canvas.shape[0]), self._compile)
        centres, distances, logits = run(torch.from_numpy(canvas[None]).to(self._where))
        return centres, distances[0], logits[0]

    @torch.inference_mode()
    def __call__(self, canvas: Pixels, min_logit: float, suppression: Suppression | None) -> list[np.ndarray]:
        centres, distances, logits = self._batcher(canvas) if self._batcher else self._run_single(canvas)
        best, class_id = logits.max(1)
        kept = (best >= min_logit).nonzero()[:, 0]
        kept = kept[best[kept].argsort(descending=True, stable=True)[:MAX_CANDIDATES]]
        if suppression:
            corners = torch.stack([centres - distances[:, :2], centres + distances[:, 2:]], 1)[kept]
            xyxy = corners.clamp(*corners.new_tensor(suppression.within_xyxy).view(2, 2)).flatten(1)
            kept = kept[batched_nms(xyxy, best[kept], class_id[kept], suppression.iou)]
        return [output[kept].cpu().numpy() for output in (centres, distances, logits)]


def _graphed(proposer: DenseProposer, pixels: Tensor) -> Callable[[Tensor], Outputs]:
    """The proposer as one CUDA graph for this shape: a small network's time otherwise goes into launching kernels."""
    graph, turn = torch.cuda.CUDAGraph(), threading.Lock()
    with _capturing, torch.cuda.device(pixels.device):
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            proposer(pixels)  # Libraries set up their workspace for a stream on first use, which a graph cannot hold.
        try:
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                outputs = proposer(pixels)
        except RuntimeError:  # A user's checkpoint may hold a layer that waits for the GPU.
            return proposer

    def replay(new_pixels: Tensor) -> Outputs:
        with turn, torch.cuda.device(pixels.device):
            pixels.copy_(new_pixels)
            graph.replay()
            return outputs[0].clone(), outputs[1].clone(), outputs[2].clone()

    return replay
