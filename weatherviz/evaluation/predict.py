"""Running models over a data set, through the cache."""

import functools
import json
import statistics
import timeit
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from weatherviz import team
from weatherviz.data.dataset import Sample
from weatherviz.data.images import INPUT_SIDE, Pixels, read_image, read_reduced, shrink
from weatherviz.data.weather import degrade
from weatherviz.errors import InputError
from weatherviz.evaluation.cache import Cache
from weatherviz.files import digest, source_digest
from weatherviz.inference.detections import Detections
from weatherviz.inference.detector import Detector
from weatherviz.inference.letterbox import Letterbox
from weatherviz.options import IOU
from weatherviz.work import Job, Progress, ahead

MIN_CONFIDENCE = 0.001
TIMED_CALLS = 15


Answer = list[Detections] | InputError
"""Each model's boxes on one image, or why the image cannot be read."""


class Weather(NamedTuple):
    kind: str
    severity: float
    seed: int


def by_shape(samples: Sequence[Sample]) -> dict[tuple[int, int], list[Sample]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[Letterbox(sample.size_wh).canvas_wh].append(sample)
    return groups


class Predictor:
    """Gives each model's boxes on each image. All models see the same pixels."""

    def __init__(self, detectors: Sequence[Detector]) -> None:
        code = source_digest("nets/*.py", "inference/*.py", "data/images.py", "evaluation/predict.py")
        self._cache = Cache()
        self._side = max((detector.size for detector in detectors), default=INPUT_SIDE)
        self._keys = {
            d: digest(d.weights.path.read_bytes(), repr((d.device, d.size, d.tiled, self._side, IOU)), code)
            for d in detectors
        }
        self._workers = max((detector.parallel for detector in detectors), default=1)
        self._runners: dict[tuple[int, int], list[Detector]] = {}

    def run(self, samples: Sequence[Sample], start: Progress, weather: Weather | None = None) -> Job[list[Answer]]:
        """An answer for each sample. Progress counts on from `start`. A team's processes share the samples out."""
        answers: dict[str, Answer] = {}
        for shape, group in by_shape(samples).items():
            # One shape at a time, since a network compiled for it holds some hundreds of megabytes.
            self._runners = {shape: self._runners.get(shape) or [detector.for_many() for detector in self._keys]}
            work = functools.partial(self._answer, runners=self._runners[shape], weather=weather)
            own = group[team.rank :: team.size]
            for sample, answer in zip(own, ahead(work, own, self._workers), strict=True):
                answers[sample.name] = answer
                yield start._replace(done=start.done + min(len(answers) * team.size, len(samples)))
        answers = {name: answer for part in team.gather(answers) for name, answer in part.items()}
        return [answers[sample.name] for sample in samples]

    def close(self) -> None:
        self._runners = {}
        self._cache.trim()

    def _answer(self, sample: Sample, runners: list[Detector], weather: Weather | None) -> Answer:
        content, aerial = digest(sample.path.read_bytes()), sample.metadata.get("view") == "aerial"
        conditions = repr((*weather, aerial, source_digest("data/weather.py"))) if weather else ""

        @functools.cache
        def pixels() -> Pixels:
            seen = shrink(read_reduced(sample.path, self._side, sample.name)[0], self._side)
            if weather is None:
                return seen
            # Seeded by content, so that an image gets the same weather in any data set or order.
            return degrade(seen, weather.kind, weather.severity, weather.seed + int(content[:12], 16), aerial=aerial)

        jobs = zip(
            self._keys.values(), (functools.partial(_detect, own, pixels, sample) for own in runners), strict=True
        )
        try:
            return [_unpack(self._cache.get(digest(key, content, conditions), job)) for key, job in jobs]
        except InputError as error:
            return error

    def costs(self, detector: Detector, sample: Sample) -> dict[str, Any]:
        """Parameters, GFLOPs, and the median time of `detect` on one decoded image."""
        key = digest(self._keys[detector], sample.path.read_bytes())
        size = self._cache.get(self._keys[detector], lambda: json.dumps(_size(detector)).encode())
        latency = self._cache.get(key, lambda: str(_latency(detector, read_image(sample.path))).encode())
        return json.loads(size) | {"latency_ms": float(latency), "device": detector.device}


def _detect(detector: Detector, pixels: Callable[[], Pixels], sample: Sample) -> bytes:
    seen = pixels()
    found = detector.detect(seen, MIN_CONFIDENCE)
    # Rounded to what short decimals hold exactly, so that the written predictions score the same as these.
    xyxy = (found.resized(seen.shape[1::-1], sample.size_wh).xyxy * 16).round() / 16
    return np.c_[xyxy, found.confidence.round(5), found.class_id].astype(np.float32).tobytes()


def _unpack(packed: bytes) -> Detections:
    rows = np.frombuffer(packed, np.float32).reshape(-1, 6)
    return Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int64))


def _latency(detector: Detector, pixels: Pixels) -> float:
    detector.detect(pixels)
    return round(
        1000 * statistics.median(timeit.repeat(lambda: detector.detect(pixels), number=1, repeat=TIMED_CALLS)), 1
    )


def _size(detector: Detector) -> dict[str, float]:
    """Of the fused network with its whole head, at 640 x 640; two operations for each multiply-add."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    network = detector.weights.network().fuse()
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, INPUT_SIDE, INPUT_SIDE))
    return {"parameters": network.parameter_count(), "gflops": round(counter.get_total_flops() / 1e9, 2)}
