"""Heatmaps against a plain call of the grad-cam package on the same YOLO11n: python -m benchmarks.explain [PHOTO]"""

import itertools
import sys
from pathlib import Path
from typing import Any

import torch
from pytorch_grad_cam import GradCAM

import weatherviz
from weatherviz.bench.peers import median_ms, photo
from weatherviz.inference.letterbox import Letterbox
from weatherviz.inference.proposals import to_input
from weatherviz.options import DEPTHS


class Scores(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.network(images)["scores"]


def main() -> None:
    pixels, detector = photo(path=Path(sys.argv[1]) if sys.argv[1:] else None), weatherviz.load("yolo11")
    network = detector.weights.network()
    cam = GradCAM(Scores(network), network.last_blocks())
    tensor = to_input(torch.from_numpy(Letterbox((1280, 720)).apply(pixels)[None]))
    boxes = itertools.cycle(detector.detect(pixels, 0.01).xyxy[:10])
    box, photos = next(boxes), itertools.cycle([pixels, pixels[:, ::-1].copy()])
    jobs: dict[str, Any] = {
        "plain grad-cam call": lambda: cam(tensor, [lambda scores: scores.max()]),
        "first map, whole image": lambda: detector.explain(next(photos)),
        "first map, one box": lambda: detector.explain(next(photos), box),
    }
    for depth in DEPTHS:
        jobs[f"further box, {depth}"] = lambda depth=depth: detector.explain(pixels, next(boxes), depth=depth)
    times = median_ms(jobs, rounds=3)
    for name, ms in times.items():
        print(f"{name}: {ms:.1f} ms, {times['plain grad-cam call'] / ms:.1f}x")


if __name__ == "__main__":
    main()
