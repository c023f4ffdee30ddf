"""The command line. Commands import what they need only when they run, so `--help` is instant."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from weatherviz.cli import train
from weatherviz.errors import InputError

COMMANDS = {"train": train}


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(prog="weatherviz")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        subparser = commands.add_parser(name, help=command.HELP, description=command.HELP)
        command.configure(subparser)
        subparser.set_defaults(run=command.run)
    args = parser.parse_args(argv)
    try:
        return args.run(args)
    except (InputError, OSError) as error:
        print(f"weatherviz: {error}", file=sys.stderr)
        return 1
