"""`weatherviz detect`."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weatherviz.cli.arguments import add_models, add_out, add_size, add_thresholds, sized_detectors
from weatherviz.errors import InputError

if TYPE_CHECKING:
    from weatherviz.inference.detector import Detector

HELP = "detect in photos and clips; write side-by-side pictures or clips, and JSON"
ENDING = ".compare.jpg"


def weather(text: str) -> tuple[str, float]:
    kind, _, severity = text.partition("=")
    try:
        return kind, float(severity)
    except ValueError:
        raise ArgumentTypeError(f"must be KIND=SEVERITY, such as fog=2, not {text}") from None


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="an image, a clip, or a folder to search")
    add_models(parser)
    add_size(parser)
    add_out(parser)
    add_thresholds(parser)
    about = "add weather first, such as fog=2; repeat for more"
    add("--degrade", type=weather, action="append", default=[], metavar="KIND=SEVERITY", help=about)
    add("--aerial", action="store_true", help="the camera looks down, so added fog is even")


def _inputs(paths: Sequence[Path], suffixes: set[str]) -> list[Path]:
    """Each file once. What an earlier run wrote into a folder is not input."""
    from weatherviz.files import find_files

    found: dict[Path, Path] = {}
    for path in paths:
        for file in find_files(path) if path.is_dir() else [path]:
            if file == path or (file.suffix.lower() in suffixes and not file.name.endswith((ENDING, ".compare.mp4"))):
                found.setdefault(file.resolve(), file)
    if not found:
        raise InputError(f"There are no images or clips in {', '.join(map(str, paths))}.")
    return list(found.values())


def run(args: Namespace) -> int:
    from weatherviz.data import images, video
    from weatherviz.data.weather import check_severities

    check_severities(dict(args.degrade))
    files, detectors = _inputs(args.paths, images.SUFFIXES | video.SUFFIXES), sized_detectors(args)
    args.out.mkdir(parents=True, exist_ok=True)
    failed = _photos([own for own in files if own.suffix.lower() not in video.SUFFIXES], detectors, args)
    failed += _clips([own for own in files if own.suffix.lower() in video.SUFFIXES], detectors, args)
    return 1 if failed else 0


def _photos(images: list[Path], detectors: list["Detector"], args: Namespace) -> int:
    """Returns how many failed."""
    from tqdm import tqdm

    from weatherviz.data.photo import Photo
    from weatherviz.files import distinct_stems, json_bytes, write_files
    from weatherviz.inference.comparison import run_photo
    from weatherviz.views.compare import comparison_panels
    from weatherviz.views.picture import PANEL_SIDE, picture
    from weatherviz.work import ahead

    workers, side = detectors[0].parallel, max(PANEL_SIDE, detectors[0].size)
    if len(images) > workers:
        detectors = [detector.for_many() for detector in detectors]

    def one(job: tuple[Path, str]) -> list[dict[str, Any]] | InputError:
        try:
            photo = Photo.open(job[0], str(job[0]), side).degraded(dict(args.degrade), aerial=args.aerial)
        except InputError as error:
            return error
        runs = run_photo(detectors, photo, args.conf, args.iou, floor=args.conf)
        write_files(args.out, {job[1] + ENDING: picture(photo, comparison_panels(runs))})
        return [record for run in runs for record in run.records(photo)]

    records, failed = [], 0
    jobs = zip(images, distinct_stems(image.stem for image in images), strict=True)
    for answer in tqdm(ahead(one, jobs, workers), total=len(images), unit="image", disable=None, leave=False):
        if isinstance(answer, InputError):
            tqdm.write(f"weatherviz: {answer}", sys.stderr)
            failed += 1
        else:
            records += answer
    if failed < len(images):
        write_files(args.out, {"detections.json": json_bytes(records)})
        print(f"Wrote {len(records):,} detections on {len(images) - failed:,} of {len(images):,} images to {args.out}")
    return failed


def _clips(clips: list[Path], detectors: list["Detector"], args: Namespace) -> int:
    """Returns how many failed."""
    from weatherviz.data.video import Clip
    from weatherviz.files import distinct_stems
    from weatherviz.views.clip import ENDINGS, Treatment, compare_clip
    from weatherviz.work import finish

    failed, treatment = 0, Treatment(args.conf, args.iou, dict(args.degrade), args.aerial)
    for path, stem in zip(clips, distinct_stems(clip.stem for clip in clips), strict=True):
        try:
            job = compare_clip(detectors, Clip.open(path, str(path)), args.out / stem, treatment)
            print(f"Wrote {finish(job, show_progress=True):,} frames to {args.out / stem}{ENDINGS[0]}")
        except InputError as error:
            print(f"weatherviz: {error}", file=sys.stderr)
            failed += 1
    return failed
