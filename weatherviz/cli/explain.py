"""`weatherviz explain`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from weatherviz.cli.arguments import add_models, add_out, add_thresholds, within
from weatherviz.errors import InputError
from weatherviz.options import BOX_DEPTH, BOX_METHOD, DEPTHS, IMAGE_DEPTH, IMAGE_METHOD, METHODS

HELP = "write each model's heatmap for a photo, or for one box in it, side by side"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=Path, metavar="IMAGE")
    add_models(parser)
    add_out(parser)
    add(
        "--box",
        type=within(float, 0),
        nargs=4,
        metavar=("LEFT", "TOP", "RIGHT", "BOTTOM"),
        help="one object, in pixels",
    )
    add("--label", metavar="CLASS", help="the class to explain (default: the best for a box, else all)")
    add("--method", choices=METHODS, help=f"(default: {IMAGE_METHOD}; {BOX_METHOD} for a box)")
    add("--depth", choices=DEPTHS, help=f"(default: {IMAGE_DEPTH}; {BOX_DEPTH} for a box)")
    add_thresholds(parser)


def run(args: Namespace) -> int:
    from weatherviz.classes import canonical
    from weatherviz.data.photo import Photo
    from weatherviz.files import distinct_stems, write_files
    from weatherviz.inference.comparison import run_models
    from weatherviz.inference.detections import checked_box
    from weatherviz.inference.detector import load_all
    from weatherviz.views.heatmaps import Question, heatmap_panels
    from weatherviz.views.picture import PANEL_SIDE, picture

    photo, detectors = Photo.open(args.image, str(args.image), PANEL_SIDE), load_all(args.model, args.device)
    box = checked_box(args.box, photo.size_wh) / (photo.scale_xy * 2) if args.box else None
    runs = run_models(detectors, photo.seen, args.conf, args.iou)
    if args.label and not any(run.knows(canonical(args.label)) for run in runs):
        raise InputError(f"No model has a class {args.label!r}; {runs[0].title} has {', '.join(runs[0].names)}.")
    panels = heatmap_panels(
        detectors, photo, runs, Question(box, args.label, args.method, args.depth, args.conf, args.iou)
    )
    name = f"{distinct_stems([args.image.stem])[0]}.explain.jpg"
    write_files(args.out, {name: picture(photo, panels)})
    print(*(f"{panel.title}: {panel.note}" for panel in panels), f"Wrote {args.out / name}", sep="\n")
    return 0
