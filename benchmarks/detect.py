"""`detect` against Ultralytics' `predict` on every core, for the same YOLO11n: python -m benchmarks.detect [PHOTO]"""

import sys

from weatherviz.cli import main

if __name__ == "__main__":
    sys.exit(main(["bench", "--only", "photo", *(f"--photo={path}" for path in sys.argv[1:])]))
