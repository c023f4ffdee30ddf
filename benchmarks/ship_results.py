"""Measure the shipped weights, and store what the page shows at first: python -m benchmarks.ship_results DATASET"""

import sys

import weatherviz
from weatherviz.evaluation import results
from weatherviz.files import json_bytes, write_files
from weatherviz.inference.weights import SHIPPED
from weatherviz.robustness import sweep

SWEEP_IMAGES = 150


def main(dataset: str) -> None:
    weatherviz.evaluate(dataset, split="test", verbose=True).withholding_data().save(SHIPPED / results.FILE)
    swept = weatherviz.sweep(dataset, split="test", limit=SWEEP_IMAGES, verbose=True)
    write_files(SHIPPED, {sweep.FILE: json_bytes(swept)})


if __name__ == "__main__":
    main(*sys.argv[1:])
