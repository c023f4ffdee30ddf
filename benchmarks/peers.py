"""What the benchmarks share: our YOLO11n as a stock checkpoint, a photo, and fair timing."""

import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import torch

from weatherviz.data.images import Pixels, read_image, resize
from weatherviz.data.photo import street_photo
from weatherviz.inference.weights import Weights


def write_stock_checkpoint(path: Path) -> Path:
    """The shipped YOLO11's tensors in Ultralytics' own model, saved as its trainer does."""
    from ultralytics.nn.tasks import DetectionModel

    weights = Weights.open("yolo11")
    model = DetectionModel("yolo11n.yaml", nc=len(weights.names), verbose=False)
    model.load_state_dict(dict(zip(model.state_dict(), weights.network().state_dict().values(), strict=True)))
    model.names = dict(enumerate(weights.names))
    torch.save({"model": None, "ema": model}, path)
    return path


def photo(size_wh: tuple[int, int] = (1280, 720), path: Path | None = None) -> Pixels:
    return resize(read_image(path) if path else read_image(street_photo())[400:856], size_wh)


def median_ms(jobs: Mapping[str, Callable[[], object]], rounds: int = 6, calls: int = 10) -> dict[str, float]:
    """Jobs take turns in rounds, so that a change in the machine's load falls on all of them."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            job()
            job()
            for _ in range(calls):
                began = time.perf_counter()
                job()
                seconds[name].append(time.perf_counter() - began)
    return {name: 1000 * statistics.median(own) for name, own in seconds.items()}
