"""Each degradation's time, and a sweep against writing degraded copies and running `yolo val` on each.

python -m benchmarks.sweep DATASET IMAGES KIND...

Both sides score the same YOLO11n at five severities and clean, as whole processes.
"""

import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from weatherviz.bench.peers import median_ms, photo, seconds_of, write_stock_checkpoint, write_yolo_copy, yolo_val
from weatherviz.data.reader import read_split
from weatherviz.data.weather import KINDS, degrade


def main(dataset: str, images: str, *kinds: str) -> None:
    pixels = photo((640, 360))
    for kind in KINDS:
        slowest = max(median_ms({str(s): partial(degrade, pixels, kind, s) for s in (1, 3, 5)}, rounds=2).values())
        print(f"{kind}: {slowest:.1f} ms at its slowest severity")

    split = read_split(dataset)
    split = replace(split, samples=split.samples[:: len(split.samples) // int(images)][: int(images)])
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), write_stock_checkpoint(Path(name, "peer.pt"))
        clean, options = write_yolo_copy(folder / "clean", split), [f"--kind={kind}" for kind in kinds]
        ours = seconds_of("weatherviz", ["robustness", clean, "--model", "yolo11", "--out", "out", *options], folder)

        began = time.perf_counter()
        yolo_val(model, clean, folder)
        for kind in kinds:
            for severity in range(1, 6):
                change = partial(degrade, kind=kind, severity=severity)
                yolo_val(model, write_yolo_copy(folder / f"{kind}{severity}", split, change), folder)
        theirs = time.perf_counter() - began
    print(f"{images} images: weatherviz {ours:.1f} s, copies and yolo val {theirs:.1f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
