"""What `train` and `ablate` share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from weatherviz import heap
from weatherviz.cli.arguments import add_device, within
from weatherviz.models import SCALES
from weatherviz.training.recipes import RECIPES, Settings


def mix(text: str) -> dict[str, float]:
    pairs = (pair.split("=") for pair in text.split(","))
    return {source.strip(): within(float, 1e-6)(share) for source, share in pairs}


def add_training(parser: ArgumentParser, about_crops: str) -> None:
    add = parser.add_argument
    add("dataset", type=Path, metavar="DATASET", help="a folder, a zip, or a YAML or COCO JSON file")
    add("--scale", choices=SCALES, help="network width (default: n, or that of the weights to start from)")
    add("--recipe", choices=RECIPES, default=Settings.recipe, help="(default: %(default)s)")
    add("--crops", type=within(int, 1), help=about_crops)
    add("--batch", type=within(int, 1), default=Settings.batch, help="crops a step and process (default: %(default)s)")
    add("--rate", type=within(float, 1e-9), help="peak learning rate (default: the recipe's)")
    add("--seed", type=within(int, 0, 2**32), default=Settings.seed, help="(default: %(default)s)")
    add("--mix", type=mix, default={}, metavar="SOURCE=SHARE,...", help="how often to draw each source in metadata.csv")
    add("--threads", type=within(int, 1), help="CPU threads (default: all cores)")
    add_device(parser)


def settings_of(args: Namespace, model: str, scale: str = Settings.scale) -> Settings:
    return Settings(model, args.scale or scale, args.recipe, args.crops, args.batch, args.rate, args.seed, args.mix)


def prepare_process(args: Namespace) -> None:
    import torch

    if args.threads:
        torch.set_num_threads(args.threads)
    heap.keep_freed_memory()
