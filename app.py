"""Serves the page; the same as the command `weatherviz`."""

import sys

from weatherviz.cli import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))
