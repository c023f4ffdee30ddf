"""`detect` against Ultralytics' `predict` on every core, for the same YOLO11n: python -m benchmarks.detect [PHOTO]"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch

import weatherviz
from benchmarks.peers import median_ms, photo, write_stock_checkpoint
from weatherviz.models import MODELS
from weatherviz.options import IOU


def main() -> None:
    from ultralytics import YOLO

    detectors = {name: weatherviz.load(name) for name in MODELS}
    with tempfile.TemporaryDirectory() as folder:
        peer = YOLO(write_stock_checkpoint(Path(folder, "peer.pt")))
    print(detectors["yolo11"].device)
    for size_wh in ((1280, 720), (4000, 3000)):
        rgb = photo(size_wh, Path(sys.argv[1]) if sys.argv[1:] else None)
        predict = partial(peer.predict, rgb[..., ::-1].copy(), iou=IOU, verbose=False)
        predict()
        torch.set_num_threads(os.cpu_count() or 1)  # The first call left one core unused.
        times = median_ms({"predict": predict} | {name: partial(own.detect, rgb) for name, own in detectors.items()})
        listed = ", ".join(f"{name} {ms:.1f} ms" for name, ms in times.items())
        print(f"{size_wh[0]}x{size_wh[1]}: {listed}; predict / yolo11 = {times['predict'] / times['yolo11']:.2f}")


if __name__ == "__main__":
    main()
