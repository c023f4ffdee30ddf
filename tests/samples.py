"""Small data sets that the tests write."""

import io
import json
from contextlib import closing
from fractions import Fraction

import numpy as np
from PIL import Image

from weatherviz.data.video import ClipWriter


def image_bytes(size_wh=(200, 100), kind="JPEG", **options):
    Image.new("RGB", size_wh, "grey").save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


IMAGE = image_bytes()


def write(folder, files):
    """Write text, bytes or JSON under relative paths."""
    for name, content in files.items():
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def write_street_dataset(folder, street, detector, copies=4):
    """Versions of the street photo, labelled by a detector's six best boxes on each."""
    files = {"data.yaml": f"test: images/test\nnames: {json.dumps(detector.names)}", "metadata.csv": "file_name,side\n"}
    for index in range(copies):
        pixels = np.roll(street[::2, :: 2 if index % 2 else -2], 16 * index, 0)
        Image.fromarray(pixels).save(image := io.BytesIO(), "PNG")
        found = detector.detect(pixels, conf=0.001)[:6]
        low, high = np.split(found.xyxy.astype(float) / (pixels.shape[1::-1] * 2), 2, axis=1)
        rows = np.c_[found.class_id, (low + high) / 2, high - low]
        files[f"images/test/{index}.png"] = image.getvalue()
        files[f"labels/test/{index}.txt"] = "\n".join(" ".join(f"{value:g}" for value in row) for row in rows)
        files["metadata.csv"] += f"images/test/{index}.png,{'plain' if index % 2 else 'mirrored'}\n"
    return write(folder, files)


def random_coco(seed, images=24, names=("car", "<b>x</b>", "=1+1")):
    """COCO labels with crowds, ignored boxes, empty images and ids from 0; and two noisy detectors' results."""
    rng = np.random.default_rng(seed)
    annotations, results = [], {"good": [], "poor": []}
    for image in range(images):
        for _ in range(rng.integers(0, 7)):
            box = [*rng.integers(0, 150, 2).tolist(), *rng.choice([8, 16, 32, 40, 96, 120], 2).tolist()]
            row = {"image_id": 3 * image, "category_id": 5 * int(rng.integers(len(names))), "bbox": box}
            flags = {"iscrowd": int(rng.random() < 0.1), "area": box[2] * box[3] * float(rng.choice([1, 0.6]))}
            annotations.append({"id": len(annotations)} | row | flags)
            for noise, found in zip((0.05, 0.25), results.values(), strict=True):
                for _ in range(rng.integers(0, 3)):
                    moved = np.maximum(box + (rng.normal(0, noise, 4) * (box[2:] * 2)).round(), 1).tolist()
                    wrong = {"category_id": 5 * int(rng.integers(len(names)))} if rng.random() < noise else {}
                    found.append(row | wrong | {"bbox": moved, "score": round(rng.random(), 1)})
        for found in results.values():
            found.append({"image_id": 3 * image, "category_id": 0, "bbox": [5, 5, 20, 20], "score": 0.3})
    labels = {
        "info": {},
        "images": [{"id": 3 * image, "file_name": f"{image:03}.jpg"} for image in range(images)],
        "categories": [{"id": 5 * index, "name": name} for index, name in enumerate(names)],
        "annotations": annotations,
    }
    return labels, results


def write_coco(folder, labels, results):
    """Returns the data set's folder, and the file of each detector's results."""
    picture = image_bytes((300, 300))
    rows = [f"{image['file_name']},{'fog' if i % 3 else 'rain'}" for i, image in enumerate(labels["images"])]
    files = {image["file_name"]: picture for image in labels["images"]}
    write(folder / "set", files | {"labels.json": labels, "metadata.csv": "\n".join(["file_name,weather", *rows])})
    write(folder, {f"{name}.json": found for name, found in results.items()})
    return folder / "set", {name: folder / f"{name}.json" for name in results}


def pycocotools_scores(labels, results, image_ids=None):
    """pycocotools' precision, as (thresholds, recalls, classes, sizes), with NaN where there are no labels."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth = COCO()
    # pycocotools itself takes a label with id 0 for a miss.
    truth.dataset = labels | {"annotations": [row | {"id": i} for i, row in enumerate(labels["annotations"], 1)]}
    truth.createIndex()
    evaluator = COCOeval(truth, truth.loadRes([dict(row) for row in results]), "bbox")
    evaluator.params.maxDets = [300]
    evaluator.params.imgIds = image_ids or evaluator.params.imgIds
    evaluator.evaluate()
    evaluator.accumulate()
    precision = evaluator.eval["precision"][..., 0]
    return np.where(precision < 0, np.nan, precision)


def write_clip(path, frames, seconds=None, turn=0, mirror=False):
    """An H.264 clip, with a phone's note to show it turned anticlockwise."""
    with closing(ClipWriter(path, Fraction(10))) as writer:
        if turn or mirror:
            writer._stream.set_display_rotation(turn, hflip=mirror)
        for index, frame in enumerate(frames):
            writer.write(frame, seconds[index] if seconds else index / 10)
    return path
