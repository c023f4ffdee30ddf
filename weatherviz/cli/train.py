"""`weatherviz train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from weatherviz.cli.training_options import add_training, prepare_process, settings_of
from weatherviz.models import MODELS, PARTS, assemble
from weatherviz.training.recipes import FAST_CROPS, PAPER_EPOCHS, Settings

HELP = "train a model on a data set; repeat the command to resume it"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        required=True,
        metavar="NAME",
        help=f"{', '.join(MODELS)}; add parts with +, as in yolo11+hmfm ({', '.join(PARTS)})",
    )
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: runs/NAME)")
    add("--weights", metavar="FILE", help="start from this weights file, or from a shipped model by name")
    add(
        "--compile", action="store_true", help="for long runs on a GPU: takes minutes at first, and speeds up each step"
    )
    add_training(parser, f"length of the run (default: {FAST_CROPS:,}; {PAPER_EPOCHS} epochs with --recipe paper)")


def run(args: Namespace) -> int:
    from weatherviz.data.reader import read_training_split
    from weatherviz.inference.weights import Weights

    start = Weights.open(args.weights) if args.weights else None
    settings = settings_of(args, args.model, start.architecture.scale if start else Settings.scale)
    assemble(settings.model, settings.scale)  # Refuse a mistyped name before the slow imports.
    split = read_training_split(args.dataset)
    print(split.summary(), *split.notes, sep="\n", flush=True)
    from weatherviz.training.run import train

    prepare_process(args)
    weights = train(split, settings, args.out or Path("runs", args.model), start, args.device, compiled=args.compile)
    print(f"Wrote {weights.path}")
    return 0
