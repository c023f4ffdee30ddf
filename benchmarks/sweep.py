"""Each degradation's time, and a sweep against writing degraded copies and running `yolo val` on each.

python -m benchmarks.sweep DATASET IMAGES KIND...

DATASET is in the YOLO layout. Both sides score the same YOLO11n at five severities and clean, as whole processes.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from PIL import Image

from benchmarks.peers import median_ms, photo, write_stock_checkpoint
from weatherviz.data.dataset import Sample
from weatherviz.data.images import read_image
from weatherviz.data.reader import read_split
from weatherviz.data.weather import KINDS, degrade
from weatherviz.options import IOU


def write_copy(folder: Path, samples: list[Sample], names: tuple[str, ...], kind: str, severity: int) -> Path:
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for sample in samples:
        Image.fromarray(degrade(read_image(sample.path), kind, severity)).save(
            folder / "images" / f"{sample.path.stem}.jpg", quality=95
        )
        label = Path("labels".join(str(sample.path.with_suffix(".txt")).rsplit("images", 1)))
        shutil.copyfile(label, folder / "labels" / label.name)
    (folder / "data.yaml").write_text(f"train: images\nval: images\nnames: {list(names)}\n")
    return folder / "data.yaml"


def main(dataset: str, images: str, *kinds: str) -> None:
    pixels = photo((640, 360))
    for kind in KINDS:
        slowest = max(median_ms({str(s): partial(degrade, pixels, kind, s) for s in (1, 3, 5)}, rounds=2).values())
        print(f"{kind}: {slowest:.1f} ms at its slowest severity")

    split, scripts = read_split(dataset), Path(sys.executable).parent
    samples = split.samples[:: len(split.samples) // int(images)][: int(images)]
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), write_stock_checkpoint(Path(name, "peer.pt"))
        # Ultralytics downloads a font that it cannot find.
        (folder / "config" / "Ultralytics").mkdir(parents=True)
        (folder / "config" / "Ultralytics" / "Arial.ttf").touch()
        private = {"WEATHERVIZ_CACHE": f"{name}/cache", "YOLO_CONFIG_DIR": f"{name}/config"}
        run = partial(subprocess.run, check=True, capture_output=True, cwd=folder, env=os.environ | private)
        clean = write_copy(folder / "clean", samples, split.names, "fog", 0)

        began = time.perf_counter()
        run(
            [
                scripts / "weatherviz",
                "robustness",
                clean,
                "--model",
                "yolo11",
                "--out",
                "out",
                *(f"--kind={k}" for k in kinds),
            ]
        )
        ours = time.perf_counter() - began

        began = time.perf_counter()
        copies = (write_copy(folder / f"{k}{s}", samples, split.names, k, s) for k in kinds for s in range(1, 6))
        for config in (clean, *copies):
            run([scripts / "yolo", "val", f"model={model}", f"data={config}", f"iou={IOU}", "plots=False"])
        theirs = time.perf_counter() - began
    print(f"{len(samples)} images: weatherviz {ours:.1f} s, copies and yolo val {theirs:.1f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
