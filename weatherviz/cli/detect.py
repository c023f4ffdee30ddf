"""`weatherviz detect`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from weatherviz.cli.arguments import add_models, add_out, add_thresholds
from weatherviz.errors import InputError
from weatherviz.options import PARALLEL_IMAGES

HELP = "detect in photos; write side-by-side pictures and detections.json"
ENDING = ".compare.jpg"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="an image, or a folder to search")
    add_models(parser)
    add_out(parser)
    add_thresholds(parser)


def _images(paths: Sequence[Path]) -> list[Path]:
    """Each image once. A folder's pictures from an earlier run are not inputs."""
    from weatherviz.data.images import find_images

    found: dict[Path, Path] = {}
    for path in paths:
        for image in [own for own in find_images(path) if not own.name.endswith(ENDING)] if path.is_dir() else [path]:
            found.setdefault(image.resolve(), image)
    if not found:
        raise InputError(f"There are no images in {', '.join(map(str, paths))}.")
    return list(found.values())


def run(args: Namespace) -> int:
    from tqdm import tqdm

    from weatherviz.data.photo import Photo
    from weatherviz.files import distinct_stems, json_bytes, write_files
    from weatherviz.inference.comparison import run_models
    from weatherviz.inference.detector import load_all
    from weatherviz.views.compare import comparison_panels
    from weatherviz.views.picture import PANEL_SIDE, picture
    from weatherviz.work import ahead

    images, detectors = _images(args.paths), load_all(args.model)
    if len(images) > PARALLEL_IMAGES:
        detectors = [detector.for_many() for detector in detectors]
    args.out.mkdir(parents=True, exist_ok=True)

    def one(job: tuple[Path, str]) -> list[dict[str, Any]] | InputError:
        try:
            photo = Photo.open(job[0], str(job[0]), PANEL_SIDE)
        except InputError as error:
            return error
        runs = run_models(detectors, photo.seen, args.conf, args.iou)
        write_files(args.out, {job[1] + ENDING: picture(photo, comparison_panels(runs))})
        return [record for run in runs for record in run.records(photo)]

    records, failed = [], 0
    jobs = zip(images, distinct_stems(image.stem for image in images), strict=True)
    for answer in tqdm(
        ahead(one, jobs, workers=PARALLEL_IMAGES), total=len(images), unit="image", disable=None, leave=False
    ):
        if isinstance(answer, InputError):
            tqdm.write(f"weatherviz: {answer}", sys.stderr)
            failed += 1
        else:
            records += answer
    if failed < len(images):
        write_files(args.out, {"detections.json": json_bytes(records)})
        print(f"Wrote {len(records):,} detections on {len(images) - failed:,} of {len(images):,} images to {args.out}")
    return 1 if failed else 0
