"""The command line. Commands import what they need only when they run, so `--help` is instant."""

import io
import re
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import nullcontext

from weatherviz import __version__, team
from weatherviz.cli import ablate, bench, deploy, detect, evaluate, explain, robustness, serve, train
from weatherviz.errors import InputError

COMMANDS = {
    "serve": serve,
    "detect": detect,
    "evaluate": evaluate,
    "explain": explain,
    "robustness": robustness,
    "train": train,
    "ablate": ablate,
    "bench": bench,
    "deploy": deploy,
}
_SHARED_UNDER_TORCHRUN = (evaluate, robustness, train, ablate)


def main(argv: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(prog="weatherviz", description="See how object detectors hold up in bad weather.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = commands.add_parser(name, help=command.HELP, description=command.HELP)
        command.configure(subparser)
        subparser.set_defaults(command=command)
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "serve")
    args = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Class and file names may not fit the terminal's encoding.
    try:
        with team.joining(args.device) if args.command in _SHARED_UNDER_TORCHRUN else nullcontext():
            return args.command.run(args)
    except (InputError, OSError) as error:
        print(f"weatherviz: {error}", file=sys.stderr)
        return 1
    except ImportError as error:
        if not re.search("libGL|libgthread|libglib|libxcb", str(error)):
            raise
        fix = "pip install --force-reinstall --no-deps opencv-python-headless"
        print(f"weatherviz: this OpenCV needs desktop libraries ({error}). On a server, run: {fix}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
