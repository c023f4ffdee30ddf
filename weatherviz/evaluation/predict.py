"""Running models over a data set, through the cache."""

import functools
import json
import statistics
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from weatherviz.data.dataset import Sample
from weatherviz.data.images import INPUT_SIDE, Pixels, read_image, shrink
from weatherviz.data.weather import degrade
from weatherviz.errors import InputError
from weatherviz.evaluation.cache import Cache
from weatherviz.files import digest, source_digest
from weatherviz.inference.detections import Detections
from weatherviz.inference.detector import Detector
from weatherviz.options import IOU
from weatherviz.work import ahead

MIN_CONFIDENCE = 0.001
TIMED_IMAGES = 15


class Predictor:
    """Gives each model's boxes on each image. All models see the same pixels."""

    def __init__(self, detectors: Sequence[Detector]) -> None:
        code = source_digest("nets/*.py", "inference/*.py", "data/images.py", "evaluation/predict.py")
        self.cache = Cache()
        self._keys = {d: digest(d.weights.path.read_bytes(), d.device, str(IOU), code) for d in detectors}

    def run(
        self, samples: Sequence[Sample], kind: str | None = None, severity: float = 0, seed: int = 0
    ) -> Iterator[list[Detections] | InputError]:
        """For each sample, the boxes of each model, or why the image cannot be read."""

        def one(sample: Sample) -> list[Detections] | InputError:
            content, aerial = digest(sample.path.read_bytes()), sample.metadata.get("view") == "aerial"
            weather = repr((kind, severity, seed, aerial, source_digest("data/weather.py"))) if kind else ""

            @functools.cache
            def pixels() -> Pixels:
                seen = shrink(read_image(sample.path, sample.name), INPUT_SIDE)
                # Seeded by content, so that an image gets the same weather in any data set or order.
                return degrade(seen, kind, severity, seed + int(content[:12], 16), aerial=aerial) if kind else seen

            try:
                return [
                    _unpack(
                        self.cache.get(digest(key, content, weather), functools.partial(_detect, d, pixels, sample))
                    )
                    for d, key in self._keys.items()
                ]
            except InputError as error:
                return error

        return ahead(one, samples, workers=3)

    def costs(self, detector: Detector, samples: Sequence[Sample]) -> dict[str, Any]:
        """Parameters, GFLOPs, and the median time of `detect` on the first images, already decoded."""
        timed = samples[:TIMED_IMAGES]
        key = digest(self._keys[detector], *(sample.path.read_bytes() for sample in timed))
        size = self.cache.get(self._keys[detector], lambda: json.dumps(_size(detector)).encode())
        latency = self.cache.get(key, lambda: str(_latency(detector, timed)).encode())
        return json.loads(size) | {"latency_ms": float(latency), "device": detector.device}


def _detect(detector: Detector, pixels: Any, sample: Sample) -> bytes:
    seen = pixels()
    found = detector.detect(seen, MIN_CONFIDENCE)
    # Rounded to what short decimals hold exactly, so that the written predictions score the same as these.
    xyxy = (found.xyxy * np.divide(sample.size_wh * 2, seen.shape[1::-1] * 2) * 16).round() / 16
    return np.c_[xyxy, found.confidence.round(5), found.class_id].astype(np.float32).tobytes()


def _unpack(packed: bytes) -> Detections:
    rows = np.frombuffer(packed, np.float32).reshape(-1, 6)
    return Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int64))


def _latency(detector: Detector, samples: Sequence[Sample]) -> float:
    seconds = []
    for sample in samples:
        pixels = read_image(sample.path)
        detector.prepare(sample.size_wh)
        began = time.perf_counter()
        detector.detect(pixels)
        seconds.append(time.perf_counter() - began)
    return round(1000 * statistics.median(seconds), 1)


def _size(detector: Detector) -> dict[str, float]:
    """Of the fused network with its whole head, at 640 x 640; two operations for each multiply-add."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    network = detector.weights.network().fuse()
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, INPUT_SIDE, INPUT_SIDE))
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return {"parameters": parameters, "gflops": round(counter.get_total_flops() / 1e9, 2)}
