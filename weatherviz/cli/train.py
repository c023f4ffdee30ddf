"""`weatherviz train`."""

import ctypes
import platform
from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from weatherviz.cli.arguments import within
from weatherviz.models import MODELS, PARTS, SCALES, assemble
from weatherviz.training.recipes import FAST_CROPS, PAPER_EPOCHS, RECIPES, Settings

HELP = "train a model on a data set; repeat the command to resume it"


def mix(text: str) -> dict[str, float]:
    pairs = (pair.split("=") for pair in text.split(","))
    return {source.strip(): within(float, 1e-6)(share) for source, share in pairs}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, metavar="DATASET", help="a folder, a zip, or a YAML or COCO JSON file")
    add(
        "--model",
        required=True,
        metavar="NAME",
        help=f"{', '.join(MODELS)}; add parts with +, as in yolo11+hmfm ({', '.join(PARTS)})",
    )
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: runs/NAME)")
    add("--scale", choices=SCALES, help="network width (default: that of --weights, else n)")
    add("--recipe", choices=RECIPES, default=Settings.recipe, help="(default: %(default)s)")
    add(
        "--crops",
        type=within(int, 1),
        help=f"length of the run (default: {FAST_CROPS:,}; {PAPER_EPOCHS} epochs with --recipe paper)",
    )
    add("--batch", type=within(int, 1), default=Settings.batch, help="crops per step (default: %(default)s)")
    add("--rate", type=within(float, 1e-9), help="peak learning rate (default: the recipe's)")
    add("--seed", type=within(int, 0, 2**32), default=Settings.seed, help="(default: %(default)s)")
    add("--mix", type=mix, default={}, metavar="SOURCE=SHARE,...", help="how often to draw each source in metadata.csv")
    add("--weights", metavar="FILE", help="start from this weights file, or from a shipped model by name")
    add("--threads", type=within(int, 1), help="CPU threads (default: all cores)")


def _keep_freed_memory() -> None:
    """Stop glibc from returning each large tensor to the system: faulting it back in costs a tenth of a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, -1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def run(args: Namespace) -> int:
    from weatherviz.data.reader import read_training_split
    from weatherviz.inference.weights import Weights

    start = Weights.open(args.weights) if args.weights else None
    args.scale = args.scale or (start.architecture.scale if start else Settings.scale)
    assemble(args.model, args.scale)  # Refuse a mistyped name before the slow imports.
    split = read_training_split(args.dataset)
    print(split.summary(), *split.notes, sep="\n", flush=True)

    import torch

    from weatherviz.training.run import train

    if args.threads:
        torch.set_num_threads(args.threads)
    _keep_freed_memory()
    settings = Settings(**{field.name: getattr(args, field.name) for field in fields(Settings)})
    weights = train(split, settings, args.out or Path("runs", args.model), start)
    print(f"Wrote {weights.path}")
    return 0
