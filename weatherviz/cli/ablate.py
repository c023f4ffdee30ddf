"""`weatherviz ablate`."""

from argparse import ArgumentParser, Namespace

from weatherviz import team
from weatherviz.cli.arguments import add_out, within
from weatherviz.cli.training_options import add_training, prepare_process, settings_of
from weatherviz.training.recipes import FAST_CROPS
from weatherviz.training.studies import BASELINE, DEFAULT_STUDIES, STUDIES

HELP = "train and score the rows of the papers' ablation studies; repeat the command to resume it"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_out(parser)
    about = f"repeat for more (default: {' and '.join(DEFAULT_STUDIES)})"
    add("--study", action="append", choices=[*STUDIES, "all"], help=about)
    add("--seeds", type=within(int, 1), default=3, help="runs of the baseline, to show noise (default: %(default)s)")
    add("--split", metavar="S", help="the split to score on (default: test, else val)")
    add_training(parser, f"length of each row's run (default: {FAST_CROPS:,})")


def run(args: Namespace) -> int:
    from weatherviz.data.reader import read_split, read_training_split
    from weatherviz.errors import InputError

    learn_on, score_on = read_training_split(args.dataset), read_split(args.dataset, args.split)
    if {sample.name for sample in learn_on.samples} & {sample.name for sample in score_on.samples}:
        raise InputError("An ablation needs a val or test split apart from the images that it trains on.")
    print(learn_on.summary(), score_on.summary(), sep="\n", flush=True)
    from weatherviz.training.ablation import ablate
    from weatherviz.views.export import write_ablation

    prepare_process(args)
    studies = list(STUDIES if "all" in (args.study or ()) else args.study or DEFAULT_STUDIES)
    for result in ablate(learn_on, score_on, studies, settings_of(args, BASELINE), args.seeds, args.out, args.device):
        if team.leads():
            write_ablation(result, args.out)
    print(f"Wrote {args.out / 'ablation.html'} and the files beside it.")
    return 0
