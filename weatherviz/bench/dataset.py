"""`weatherviz evaluate` against `yolo val`, as whole processes on the same YOLO11n and images."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from weatherviz.bench.peers import seconds_of, write_stock_checkpoint, write_yolo_copy, yolo_val
from weatherviz.data.reader import read_split
from weatherviz.hardware import choose_device

FEW = 300


def measure(scratch: Path, device: str, dataset: Path) -> Iterator[str]:
    split, stock = read_split(dataset), write_stock_checkpoint(scratch / "peer.pt")
    yield "Scoring YOLO11, which has scored another image before, with no cached predictions:"

    def ours(config: Path) -> float:
        return seconds_of(
            "weatherviz", ["evaluate", config, "--model=yolo11", f"--device={device}", "--out=out"], scratch
        )

    ours(write_yolo_copy(scratch / "first", replace(split, samples=split.samples[:1]), np.flipud))
    shutil.copytree(scratch / "cache", scratch / "warm")
    few = split.samples[:: max(len(split.samples) // FEW, 1)][:FEW]
    for count, samples in {len(own): own for own in (split.samples, few)}.items():
        config = write_yolo_copy(scratch / str(count), replace(split, samples=samples))
        shutil.rmtree(scratch / "cache")
        shutil.copytree(scratch / "warm", scratch / "cache")
        own, theirs = ours(config), yolo_val(stock, config, scratch, choose_device(device))
        yield f"  {count:,} images: {own:.1f} s; yolo val: {theirs:.1f} s, {theirs / own:.1f} times that"
