"""`weatherviz evaluate` against `yolo val`, as whole processes on the same YOLO11n and images."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from weatherviz.bench.peers import seconds_of, write_stock_checkpoint, write_yolo_copy, yolo_val
from weatherviz.data.reader import read_split
from weatherviz.hardware import choose_device

FEW = 300


def measure(scratch: Path, device: str, dataset: Path) -> Iterator[str]:
    split, stock = read_split(dataset), write_stock_checkpoint(scratch / "peer.pt")
    step = max(len(split.samples) // FEW, 1)
    yield "Scoring YOLO11, converted before but with no cached predictions:"
    for samples in (split.samples[:1], split.samples, split.samples[::step][:FEW])[: 2 + (len(split.samples) > FEW)]:
        config = write_yolo_copy(scratch / str(len(samples)), replace(split, samples=samples))
        command: list[str | Path] = ["evaluate", config, "--model", "yolo11", "--device", device, "--out", "out"]
        ours = seconds_of("weatherviz", command, scratch)
        for path in (scratch / "cache").glob("predictions.*"):
            path.unlink()
        if len(samples) > 1:
            theirs = yolo_val(stock, config, scratch, choose_device(device))
            yield f"  {len(samples):,} images: {ours:.1f} s; yolo val: {theirs:.1f} s, {theirs / ours:.1f} times that"
