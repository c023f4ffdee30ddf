"""Arguments that several commands share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from weatherviz.models import MODELS
from weatherviz.options import CONF, IOU, MAX_SIZE, MIN_SIZE, TILED_SIZE

if TYPE_CHECKING:
    from weatherviz.inference.detector import Detector


def within[Number: (int, float)](kind: type[Number], low: float, high: float = math.inf) -> Callable[[str], Number]:
    """An argparse type for a finite number from `low` to `high`."""

    def number(text: str) -> Number:
        value = kind(text)
        if not (math.isfinite(value) and low <= value <= high):
            bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise ArgumentTypeError(f"must be {bounds}, not {text}")
        return value

    return number


def add_models(parser: ArgumentParser) -> None:
    about = f"{', '.join(MODELS)}, a weights file or an Ultralytics .pt; repeat for more (default: all three)"
    parser.add_argument("--model", action="append", metavar="NAME", help=about)
    add_device(parser)


def add_size(parser: ArgumentParser) -> None:
    about = f"the long side at which the models see an image (default: 640; {TILED_SIZE} with --tiles)"
    parser.add_argument("--size", type=within(int, MIN_SIZE, MAX_SIZE), metavar="PX", help=about)
    parser.add_argument("--tiles", action="store_true", help="also go over large images in tiles, for small objects")


def sized_detectors(args: Namespace) -> list["Detector"]:
    from weatherviz.inference.detector import load_all

    return [detector.at(args.size, tiled=args.tiles) for detector in load_all(args.model, args.device)]


def add_device(parser: ArgumentParser) -> None:
    about = "cpu, cuda, cuda:N or mps (default: cuda where there is one, else cpu)"
    parser.add_argument("--device", default="auto", help=about)


def add_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")


def add_thresholds(parser: ArgumentParser) -> None:
    fraction = within(float, 0, 1)
    parser.add_argument("--conf", type=fraction, default=CONF, help="lowest confidence to keep (default: %(default)s)")
    parser.add_argument("--iou", type=fraction, default=IOU, help="overlap allowed in a class (default: %(default)s)")


def add_dataset(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, metavar="DATASET", help="a folder, a zip, or a YAML or COCO JSON file")
    add("--split", metavar="S", help="train, val, test or all (default: test, else val, else all)")
    add("--map", action="append", default=[], metavar="FROM=TO", help="rename a class before matching; FROM= drops it")
