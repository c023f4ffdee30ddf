"""`weatherviz bench`."""

import importlib.util
import os
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from weatherviz.cli.arguments import add_device
from weatherviz.errors import InputError

HELP = "time weatherviz beside Ultralytics and plain Gradio on this machine"
MEASURES = ("photo", "evaluate", "video", "page", "memory")


def configure(parser: ArgumentParser) -> None:
    add, data = parser.add_argument, os.environ.get("WEATHERVIZ_DATA") or None
    add("--only", action="append", choices=MEASURES, help="repeat for more (default: all)")
    add("--data", type=Path, default=data, metavar="DATASET", help="what evaluate scores (default: $WEATHERVIZ_DATA)")
    add("--photo", type=Path, metavar="FILE", help="(default: the bundled street photo)")
    add("--clip", type=Path, metavar="FILE", help="(default: a pan across that photo)")
    add_device(parser)


def _lines(measure: str, scratch: Path, args: Namespace) -> Iterator[str]:
    from weatherviz.bench import dataset, photo, video

    if measure == "photo":
        return photo.measure(scratch, args.device, args.photo)
    if measure == "video":
        return video.measure(scratch, args.device, args.clip)
    if measure == "evaluate":
        if not args.data:
            raise InputError("Timing evaluate needs --data.")
        return dataset.measure(scratch, args.device, args.data)
    if not importlib.util.find_spec("playwright"):
        raise InputError("Timing the page needs `pip install playwright`, and Chromium.")
    from weatherviz.bench import page

    return (page.measure if measure == "page" else page.measure_memory)(scratch, args.device, args.photo)


def run(args: Namespace) -> int:
    os.environ["YOLO_VERBOSE"] = "false"
    for measure in args.only or MEASURES:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                for line in _lines(measure, Path(scratch), args):
                    print(line, flush=True)
            except InputError as error:
                if args.only:
                    raise
                print(f"Skipped {measure}. {error}")
    return 0
