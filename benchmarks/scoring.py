"""The time of the intervals, and how scoring grows with the data: python -m benchmarks.scoring DATASET

DATASET is in the YOLO layout. It is scored from cached predictions: linked once, twice in a row, and ten times over.
"""

import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import weatherviz
from weatherviz.data.dataset import Split
from weatherviz.data.reader import read_split
from weatherviz.evaluation.summary import gain_intervals


def link(split: Split, folder: Path, copies: int) -> Path:
    columns = list(split.samples[0].metadata)
    rows = [",".join(["file_name", *columns])]
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for _ in range(copies):
        for sample in split.samples:
            copy = uuid.uuid4().hex  # A new order of images, whose scores cannot be in the cache.
            label = Path("labels".join(str(sample.path.with_suffix(".txt")).rsplit("images", 1)))
            (folder / "images" / f"{copy}_{sample.path.name}").symlink_to(sample.path)
            (folder / "labels" / f"{copy}_{label.name}").symlink_to(label)
            rows.append(",".join([f"{copy}_{sample.path.name}", *map(sample.metadata.__getitem__, columns)]))
    (folder / "metadata.csv").write_text("\n".join(rows))
    (folder / "data.yaml").write_text(f"test: images\nnames: {list(split.names)}\n")
    return folder


def main(dataset: str) -> None:
    results, split = weatherviz.evaluate(dataset), read_split(dataset)
    began = time.perf_counter()
    gain_intervals(results.predictions, "yolo11", results.labels, results.names, results.members[0])
    print(f"Intervals for three models: {time.perf_counter() - began:.1f} s")
    with tempfile.TemporaryDirectory() as folder:
        once, tenfold = (link(split, Path(folder, str(copies)), copies) for copies in (1, 10))
        for name, data in (("once", once), ("repeated", once), ("tenfold", tenfold)):
            command = [sys.executable, "-m", "weatherviz", "evaluate", str(data), "--out", f"{folder}/out"]
            began = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            print(f"{name}: {time.perf_counter() - began:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB at most")


if __name__ == "__main__":
    main(*sys.argv[1:])
