"""What the benchmarks share: our YOLO11n as a stock checkpoint, data for the peers, and fair timing."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
import yaml
from PIL import Image

from weatherviz.data.dataset import Role, Split
from weatherviz.data.images import Pixels, read_image, resize
from weatherviz.data.photo import street_photo
from weatherviz.inference.weights import Weights
from weatherviz.options import IOU


def write_stock_checkpoint(path: Path) -> Path:
    """The shipped YOLO11's tensors in Ultralytics' own model, saved as its trainer does."""
    from ultralytics.nn.tasks import DetectionModel

    weights = Weights.open("yolo11")
    model = DetectionModel("yolo11n.yaml", nc=len(weights.names), verbose=False)
    model.load_state_dict(dict(zip(model.state_dict(), weights.network().state_dict().values(), strict=True)))
    model.names = dict(enumerate(weights.names))
    torch.save({"model": None, "ema": model}, path)
    return path


def write_yolo_copy(folder: Path, split: Split, change: Callable[[Pixels], Pixels] | None = None) -> Path:
    """A split in the YOLO layout, with its images linked or, if changed, saved. Returns its YAML file."""
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for number, sample in enumerate(split.samples):
        if change:
            Image.fromarray(change(read_image(sample.path))).save(folder / "images" / f"{number}.jpg", quality=95)
        else:
            (folder / "images" / f"{number}{sample.path.suffix}").symlink_to(sample.path)
        low, high = np.split(sample.xyxy / (sample.size_wh * 2), 2, 1)
        rows = np.c_[sample.class_id, (low + high) / 2, high - low][sample.role <= Role.DIFFICULT]
        np.savetxt(folder / "labels" / f"{number}.txt", rows, "%g")
    (folder / "data.yaml").write_text(yaml.safe_dump({"train": "images", "val": "images", "names": list(split.names)}))
    return folder / "data.yaml"


def seconds_of(program: str, arguments: Sequence[str | Path], scratch: Path) -> float:
    """The time of a whole process, whose caches and settings lie in `scratch`."""
    (settings := scratch / "config" / "Ultralytics").mkdir(parents=True, exist_ok=True)
    (settings / "Arial.ttf").touch()  # Ultralytics downloads a font that it cannot find.
    private = {"WEATHERVIZ_CACHE": str(scratch / "cache"), "YOLO_CONFIG_DIR": str(settings.parent)}
    began, command = time.perf_counter(), [Path(sys.executable).with_name(program), *arguments]
    subprocess.run(command, check=True, capture_output=True, cwd=scratch, env=os.environ | private)
    return time.perf_counter() - began


def yolo_val(checkpoint: Path, config: Path, scratch: Path, device: str = "cpu") -> float:
    options = [f"model={checkpoint}", f"data={config}", f"iou={IOU}", "plots=False", f"device={device}"]
    return seconds_of("yolo", ["val", *options, *["half=True"] * (device != "cpu")], scratch)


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
