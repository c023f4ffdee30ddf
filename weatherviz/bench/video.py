"""A clip through three models, against Ultralytics' `predict` writing a clip for one."""

import time
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import numpy as np

from weatherviz.bench.peers import photo, write_stock_checkpoint
from weatherviz.data.images import INPUT_SIDE
from weatherviz.data.video import Clip, ClipWriter
from weatherviz.hardware import choose_device
from weatherviz.inference.detector import load_all
from weatherviz.views.clip import Treatment, compare_clip
from weatherviz.work import finish

SMALLER = 416


def _panning(path: Path) -> Path:
    with closing(ClipWriter(path, Fraction(30))) as writer:
        pixels = photo((768, 432))
        for index in range(200):
            writer.write(np.roll(pixels, 3 * index, 1), index / 30)
    return path


def measure(scratch: Path, device: str, path: Path | None) -> Iterator[str]:
    from ultralytics import YOLO

    detectors, path = load_all(None, device), path or _panning(scratch / "panning.mp4")
    peer = YOLO(write_stock_checkpoint(scratch / "peer.pt"))
    for size in (INPUT_SIDE, SMALLER):
        began, sized = time.perf_counter(), [detector.at(size) for detector in detectors]
        job = compare_clip(sized, Clip.open(path, path.name), scratch / "out", Treatment())
        frames = finish(job, show_progress=False)
        rate = frames / (time.perf_counter() - began)
        yield f"A clip of {frames:,} frames, three models at {size} px and a clip out: {rate:.1f} frames a second"
    began = time.perf_counter()
    options = {"stream": True, "save": True, "project": scratch, "verbose": False, "device": choose_device(device)}
    theirs = sum(1 for _ in peer.predict(path, **options)) / (time.perf_counter() - began)
    yield f"  Ultralytics, YOLO11 alone at {INPUT_SIDE} px: {theirs:.1f} a second, so {theirs / 3:.1f} for three"
