"""`weatherviz evaluate`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from weatherviz.classes import parse_mapping
from weatherviz.cli.arguments import add_dataset, add_models, add_out, add_size, sized_detectors
from weatherviz.errors import InputError

HELP = "score models on a labelled data set; write metrics, tables, predictions and a report"


def named_file(text: str) -> tuple[str, str]:
    name, _, file = text.partition("=")
    if not (name and file):
        raise ArgumentTypeError(f"must be NAME=FILE, not {text}")
    return name, file


def configure(parser: ArgumentParser) -> None:
    add_dataset(parser)
    add_models(parser)
    add_size(parser)
    about = "also score another detector's COCO results JSON"
    parser.add_argument("--predictions", type=named_file, action="append", default=[], metavar="NAME=FILE", help=about)
    add_out(parser)


def run(args: Namespace) -> int:
    from weatherviz.evaluation.run import evaluate
    from weatherviz.views.html import percent
    from weatherviz.views.scores import verdicts

    files, mapping = dict(args.predictions), parse_mapping(",".join(args.map))
    if len(files) < len(args.predictions):
        raise InputError("Give each file of predictions a name of its own.")
    results = evaluate(
        args.dataset, sized_detectors(args), args.split, args.out, predictions=files, mapping=mapping, verbose=True
    )
    for own in results.metrics["models"].values():
        print(f"{own['title']}: mAP50 {percent(own['map50'])}, mAP50-95 {percent(own['map50_95'])}")
    print(*verdicts(results), f"Wrote {args.out / 'report.html'} and the files beside it.", sep="\n")
    return 0
