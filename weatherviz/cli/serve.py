"""`weatherviz`, or `weatherviz serve`."""

import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from weatherviz import heap
from weatherviz.cli.arguments import add_device, within
from weatherviz.models import MODELS

HELP = "serve the page; this is the default command"
KEPT_SHAPES = 3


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
    add("--results", type=Path, metavar="DIR", help="show a folder from evaluate, robustness or ablate")
    add("--host", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=within(int, 1, 65535), help="(default: the first free one from 7860)")
    add("--no-browser", action="store_true", help="do not open the page in a browser")
    add_device(parser)


def run(args: Namespace) -> int:
    print("Loading the models. The first start converts them, which takes about half a minute.", flush=True)
    heap.stay_lean()
    if zero_gpu := os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true"):
        import spaces  # Before torch, which it patches.
    from weatherviz.data.images import read_size
    from weatherviz.data.photo import street_photo
    from weatherviz.inference.detector import load_all

    detectors = load_all([*MODELS, *args.model], "cuda" if zero_gpu else args.device)
    for detector in detectors:
        detector.name = detector.name if detector.name in MODELS else detector.title  # Visitors see no server path.
        detector.keep_shapes(KEPT_SHAPES)
        if zero_gpu:  # It moves to the GPU what was meant for one before the launch.
            _ = detector.explainer
    with ThreadPoolExecutor(1) as pool:  # The first photo's networks compile while Gradio is imported.
        for detector in [] if zero_gpu else detectors:
            pool.submit(detector.prepare, read_size(street_photo(), "The first example"))
        from weatherviz.ui.compute import in_process
        from weatherviz.ui.page import build_page, launch, warm_up
    page = build_page(detectors, args.data, args.results, spaces.GPU if zero_gpu else in_process)
    launch(page, server_name=args.host, server_port=args.port, inbrowser=sys.stdout.isatty() and not args.no_browser)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # So that visitors' files are deleted.
    print(f"Open {page.local_url} in a browser. Ctrl+C stops the server.", flush=True)
    if not zero_gpu:
        warm_up(detectors)
    page.block_thread()
    return 0
