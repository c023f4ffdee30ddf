"""Inference in torch: half precision on a GPU, and the float32 reference on a CPU."""

from contextlib import nullcontext

import numpy as np
import torch

from weatherviz.data.images import Pixels
from weatherviz.inference.proposals import Proposer
from weatherviz.inference.weights import ModelFile


class TorchBackend:
    def __init__(self, weights: ModelFile, device: str) -> None:
        gpu = device == "cuda"
        self.device = f"{torch.cuda.get_device_name()}, float16" if gpu else "CPU, torch float32"
        self._where = torch.device(device)
        self._proposer = Proposer(weights.network()).to(self._where, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._prepared: set[tuple[int, int]] = set()

    def for_many(self) -> "TorchBackend":
        return self

    def prepare(self, canvas_wh: tuple[int, int]) -> None:
        if canvas_wh not in self._prepared:
            self(np.zeros((canvas_wh[1], canvas_wh[0], 3), np.uint8), 0)
            self._prepared.add(canvas_wh)

    @torch.inference_mode()
    def __call__(self, canvas: Pixels, min_logit: float) -> list[np.ndarray]:
        pixels = torch.from_numpy(canvas[None]).to(self._where)
        with torch.autocast("cuda", torch.float16) if self._where.type == "cuda" else nullcontext():
            outputs = self._proposer(pixels, torch.tensor([min_logit], device=self._where))
        return [output.cpu().numpy() for output in outputs]
