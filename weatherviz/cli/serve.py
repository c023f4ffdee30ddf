"""`weatherviz`, or `weatherviz serve`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from weatherviz.cli.arguments import within
from weatherviz.models import MODELS

HELP = "serve the page; this is the default command"


def configure(parser: ArgumentParser) -> None:
    add, data = parser.add_argument, os.environ.get("WEATHERVIZ_DATA") or None
    add(
        "--data",
        type=Path,
        default=data,
        metavar="DATASET",
        help="for examples and scoring (default: $WEATHERVIZ_DATA)",
    )
    add("--model", action="append", default=[], metavar="FILE", help="add a weights file or an Ultralytics .pt")
    add("--results", type=Path, metavar="DIR", help="show a folder from evaluate or robustness")
    add("--host", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=within(int, 1, 65535), help="(default: the first free one from 7860)")
    add("--no-browser", action="store_true", help="do not open the page in a browser")


def run(args: Namespace) -> int:
    print("Loading the models. The first start converts them, which takes about half a minute.", flush=True)
    from weatherviz.inference.detector import load_all
    from weatherviz.ui.page import build_page, launch, warm_up

    detectors = load_all([*MODELS, *args.model])
    page = build_page(detectors, args.data, args.results)
    launch(page, server_name=args.host, server_port=args.port, inbrowser=sys.stdout.isatty() and not args.no_browser)
    print(f"Open {page.local_url} in a browser. Ctrl+C stops the server.", flush=True)
    warm_up(detectors)
    page.block_thread()
    return 0
