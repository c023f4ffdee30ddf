"""What input size and tiles do for small objects: python -m benchmarks.tiles DATASET"""

import sys

import weatherviz
from weatherviz.inference.detector import load_all


def main(dataset: str) -> None:
    detectors = load_all(None)
    print("| Input |", *(f"{own.title}: car AP50 | mAP50 | ms |" for own in detectors))
    for size, tiled in ((640, False), (1280, False), (1280, True), (1920, True)):
        scores = (
            weatherviz.evaluate(dataset, [own.at(size, tiled=tiled) for own in detectors]).metrics["models"].values()
        )
        row = (
            f"{100 * own['classes']['car']['ap50']:.1f} | {100 * own['map50']:.1f} | {own['latency_ms']:.0f} |"
            for own in scores
        )
        print(f"| {size}{', tiles' * tiled} |", *row)


if __name__ == "__main__":
    main(*sys.argv[1:])
