"""Whether per-box heatmaps mean something: python -m benchmarks.faithfulness DATASET SPLIT OBJECTS [MODEL...]

Each model explains one of its own detections, drawn at random, on each of OBJECTS images.
Pointing: how often the hottest pixel lies in the box.
Kept: the share of the object's confidence that is left when the hottest pixels, as many as 10% and 40% of the box's
area, are painted in the image's mean colour; the mean of the two. Lower is better.
"""

import sys
from collections import defaultdict

import cv2
import numpy as np

from weatherviz.data.images import INPUT_SIDE, Pixels, read_image, shrink
from weatherviz.data.reader import read_split
from weatherviz.inference.detections import Detections, box_iou
from weatherviz.inference.detector import Detector, load_all
from weatherviz.options import DEPTHS, METHODS

SHARES = (0.1, 0.4)


def maps(detector: Detector, pixels: Pixels, target: Detections, rng: np.random.Generator) -> dict[str, np.ndarray]:
    box, label, (height, width) = target.xyxy[0], detector.names[target.class_id[0]], pixels.shape[:2]
    found = {f"{METHODS[m]} | {DEPTHS[d]}": detector.explain(pixels, box, m, d, label) for d in DEPTHS for m in METHODS}
    offsets = (np.dstack(np.meshgrid(np.arange(width), np.arange(height))) + 0.5 - (box[:2] + box[2:]) / 2) / (
        box[2:] - box[:2]
    )
    noise = cv2.resize(rng.random((height // 8, width // 8)), (width, height))
    return found | {"Random map | ": noise, "Blob on the box's centre | ": 1 / (1 + (offsets**2).sum(2))}


def judge(detector: Detector, pixels: Pixels, target: Detections, values: np.ndarray) -> tuple[bool, float]:
    if not values.any():
        return False, 1.0
    box, hottest, kept = target.xyxy[0], np.argsort(-values, axis=None), []
    for share in SHARES:
        painted = pixels.copy()
        painted.reshape(-1, 3)[hottest[: round(share * float(np.prod(box[2:] - box[:2])))]] = cv2.mean(pixels)[:3]
        after = detector.candidates(painted, 0.02)
        same = (box_iou(target.xyxy, after.xyxy)[0] >= 0.5) & (after.class_id == target.class_id[0])
        kept.append(after.confidence[same].max(initial=0) / target.confidence[0])
    peak = np.array(np.unravel_index(hottest[0], values.shape)[::-1]) + 0.5
    return bool(((peak >= box[:2]) & (peak <= box[2:])).all()), float(np.mean(kept))


def main(dataset: str, split: str, objects: str, *models: str) -> None:
    samples, detectors = read_split(dataset, split).samples, load_all(models or None)
    scores: dict[str, dict[str, list[tuple[bool, float]]]] = defaultdict(lambda: defaultdict(list))
    for detector in detectors:
        rng, done = np.random.default_rng(0), 0
        for index in rng.permutation(len(samples)):
            pixels = shrink(read_image(samples[index].path), INPUT_SIDE)
            if len(found := detector.detect(pixels)):
                target = found[rng.integers(len(found), size=1)]
                for name, values in maps(detector, pixels, target, rng).items():
                    scores[name][detector.title].append(judge(detector, pixels, target, values))
                if (done := done + 1) == int(objects):
                    break
    print("| Method | Depth |", *(f"{own.title}: pointing | kept |" for own in detectors))
    print("|---" * (2 + 2 * len(detectors)) + "|")
    for name, by_model in scores.items():
        print(f"| {name} |", *("{:.0%} | {:.0%} |".format(*np.mean(own, 0)) for own in by_model.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
