"""`weatherviz robustness`."""

from argparse import ArgumentParser, Namespace

from weatherviz.classes import parse_mapping
from weatherviz.cli.arguments import add_dataset, add_models, add_out, add_size, sized_detectors, within

HELP = "score models on a labelled data set under synthetic weather; repeat the command to resume it"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_dataset(parser)
    add_models(parser)
    add_size(parser)
    add_out(parser)
    add("--kind", action="append", help="fog, rain, snow, motion, blur, dark or noise; repeat for more (default: all)")
    add("--severity", type=within(float, 0, 5), action="append", help="repeat for more (default: 1, 2, 3, 4 and 5)")
    add("--limit", type=within(int, 1), metavar="N", help="score only N images, drawn by the seed")
    add("--seed", type=within(int, 0), default=0, help="(default: %(default)s)")
    add("--aerial", action="store_true", help="every image looks down, so fog is even")


def run(args: Namespace) -> int:
    from weatherviz.robustness.sweep import sweep
    from weatherviz.views.html import percent
    from weatherviz.views.sweep import sweep_verdicts

    options = {
        "kinds": args.kind,
        "severities": args.severity,
        "limit": args.limit,
        "seed": args.seed,
        "aerial": args.aerial,
    }
    result = sweep(
        args.dataset,
        sized_detectors(args),
        args.split,
        args.out,
        mapping=parse_mapping(",".join(args.map)),
        verbose=True,
        **options,
    )
    for own in result["models"].values():
        print(f"{own['title']}: mAP50 {percent(own['map50'])}, mPC {percent(own['mpc'])}, rPC {percent(own['rpc'])}%")
    print(*sweep_verdicts(result), f"Wrote {args.out / 'robustness.html'} and the files beside it.", sep="\n")
    return 0
