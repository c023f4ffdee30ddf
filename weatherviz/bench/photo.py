"""One photo: `detect` against Ultralytics' `predict` on every core, and against its own OpenVINO export."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
from torch.jit._trace import trace

from weatherviz.bench.peers import median_ms, photo, write_stock_checkpoint
from weatherviz.data.images import encode_jpeg
from weatherviz.hardware import choose_device
from weatherviz.inference.detector import load_all
from weatherviz.options import IOU


def measure(scratch: Path, device: str, path: Path | None) -> Iterator[str]:
    from ultralytics import YOLO

    detectors, device = load_all(None, device), choose_device(device)
    stock = write_stock_checkpoint(scratch / "peer.pt")
    options = {"iou": IOU, "verbose": False, "device": device} | ({} if device == "cpu" else {"half": True})
    yield f"One decoded photo, on {detectors[0].device}:"
    for size_wh, canvas_hw in (((1280, 720), (384, 640)), ((4000, 3000), (480, 640))):
        rgb, peers = photo(size_wh, path), {"predict": partial(YOLO(stock).predict, **options)}
        if device == "cpu":  # Exported for this very shape, which is its best case.
            with patch("torch.jit.trace", trace, create=True):  # Its exporter needs this name, which torch 2.16 lacks.
                exported = YOLO(stock).export(format="openvino", imgsz=canvas_hw)
            peers["its OpenVINO export"] = partial(YOLO(exported, "detect").predict, imgsz=canvas_hw, **options)
        jobs = {name: partial(peer, rgb[..., ::-1].copy()) for name, peer in peers.items()}
        for job in jobs.values():
            job()
        torch.set_num_threads(os.cpu_count() or 1)  # Ultralytics left one core unused.
        times = median_ms(jobs | {own.title: partial(own.detect, rgb) for own in detectors})
        ours = times[detectors[0].title]
        yield f"  {size_wh[0]} x {size_wh[1]}, {detectors[0].title}: {ours:.1f} ms"
        for name, ms in times.items():
            if name != detectors[0].title:
                yield f"    {'Ultralytics, ' * (name in peers)}{name}: {ms:.1f} ms, {ms / ours:.2f} times that"
    (file := scratch / "large.jpg").write_bytes(encode_jpeg(rgb, fine_colour=False))
    from_file = {"ours": partial(detectors[0].detect, file), "theirs": partial(peers["predict"], file)}
    ours, theirs = median_ms(from_file).values()
    yield f"The larger as a JPEG file: {ours:.1f} ms; predict: {theirs:.1f} ms, {theirs / ours:.2f} times that"
