import os
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from ultralytics.nn.tasks import DetectionModel, SegmentationModel

import weatherviz
from weatherviz import InputError
from weatherviz.data.photo import street_photo
from weatherviz.inference.detections import box_iou
from weatherviz.inference.detector import load_all
from weatherviz.inference.letterbox import Letterbox
from weatherviz.inference.proposals import Proposer, to_input
from weatherviz.models import MODELS


def assert_same(first, second):
    assert len(first)
    for name in ("xyxy", "confidence", "class_id"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


def assert_alike(detector, reference, pixels):
    """Each of the reference's best boxes is a candidate, within the rounding of half precision."""
    best, found = reference.detect(pixels, 0.01)[:5], detector.candidates(pixels, 0.005)
    close = (box_iou(best.xyxy, found.xyxy) > 0.9) & (abs(best.confidence[:, None] - found.confidence) < 0.04)
    assert len(best) == 5
    assert close.any(1).all()


@pytest.mark.parametrize("name", MODELS)
def test_the_fast_path_matches_torch(detectors, street, name):
    reference = weatherviz.load(name, backend="torch")
    assert detectors[name].names == ["person", "bicycle", "car", "motorcycle", "bus", "truck"]
    for pixels in (street, street[300:750]):
        assert_alike(detectors[name], reference, pixels)


def test_path_pil_and_array_give_the_same_boxes(yolo, street):
    found = yolo.detect(street, conf=0)
    assert (found.xyxy.shape, found.xyxy.min()) == ((300, 4), 0)
    assert (found.xyxy <= (810, 1080, 810, 1080)).all()
    assert (np.diff(found.confidence) <= 0).all()
    for image in (street_photo(), str(street_photo()), Image.fromarray(street)):
        assert_same(yolo.detect(image, conf=0), found)


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (4000, 3)])
def test_odd_shapes_and_empty_results(yolo, shape):
    assert yolo.detect(np.zeros((*shape, 3), np.uint8), conf=1).xyxy.shape == (0, 4)


def test_threads_get_what_each_would_alone(detectors, street):
    jobs = [
        (own, pixels, conf)
        for own in detectors.values()
        for pixels in (street, street[300:750])
        for conf in (0.005, 0.02)
    ]
    alone = [own.detect(pixels, conf) for own, pixels, conf in jobs]
    with ThreadPoolExecutor(8) as pool:
        for together, expected in zip(pool.map(lambda job: job[0].detect(*job[1:]), jobs * 2), alone * 2, strict=True):
            assert_same(together, expected)


def test_a_damaged_cache_is_rebuilt(yolo, street, tmp_path, monkeypatch):
    monkeypatch.setenv("WEATHERVIZ_CACHE", str(tmp_path))
    weatherviz.load("yolo11", backend="openvino")
    (graph,) = tmp_path.glob("openvino/*")
    whole = graph.read_bytes()
    graph.write_bytes(whole[:500_000] + bytes(999) + whole[500_999:])
    assert_alike(weatherviz.load("yolo11", backend="openvino"), yolo, street)
    assert zipfile.ZipFile(graph).testzip() is None


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("truncate", "not a readable"),
        ("version", "needs a newer"),
        ("foreign", "not made by"),
        ("nan", "not finite"),
        ("missing", "do not fit"),
    ],
)
def test_a_bad_weights_file_is_named(yolo, tmp_path, damage, cause):
    tensors, path = load_file(yolo.weights.path), tmp_path / "mine.safetensors"
    with safe_open(yolo.weights.path, "pt") as file:
        metadata = file.metadata() | {"version": {"format_version": "2"}, "foreign": {"format": "pt"}}.get(damage, {})
    tensors["backbone.0.conv.weight"][0] *= float("nan") if damage == "nan" else 1
    if damage == "missing":
        del tensors["backbone.0.conv.weight"]
    save_file(tensors, path, metadata)
    path.write_bytes(path.read_bytes()[: -9 if damage == "truncate" else None])
    with pytest.raises(InputError, match=f"mine.safetensors.*{cause}"):
        weatherviz.load(path, backend="torch")


def test_our_yolo11_is_the_stock_one(stock_checkpoint, yolo, street):
    outside = weatherviz.load(stock_checkpoint)
    assert (outside.names, outside.title) == (yolo.names, "Ann's yolov5n")
    assert_alike(outside, yolo, street)
    assert [own.title for own in load_all([outside, "yolo11", yolo, outside])] == ["Ann's yolov5n", "YOLO11"]


@pytest.mark.parametrize("config", ["yolov8n", "yolov8n-p6", "yolov9t", "yolov10n", "yolo12n", "yolo26n"])
def test_other_generations_decode_as_ultralytics_does(tmp_path, street, config):
    torch.manual_seed(0)
    model = DetectionModel(f"{config}.yaml", nc=2, verbose=False)
    for module in model.modules():
        module.momentum = 1.0  # One batch then sets BatchNorm's statistics, so that random layers pass on a signal.
    pixels = torch.from_numpy(Letterbox((810, 1080), 64).apply(street)[None, 256:384, 256:448].copy())
    model.train()(to_input(torch.cat([pixels, 255 - pixels, pixels.flip(1), pixels.flip(2)])))
    torch.save({"model": model.eval()}, tmp_path / "best.pt")
    detector = weatherviz.load(tmp_path / "best.pt", backend="torch")
    with torch.no_grad():
        centres, distances, logits = Proposer(detector.weights.network())(pixels, torch.tensor([-1e9]))
        output = model(to_input(pixels))[1]
        branch = output.get("one2one" if model.model[-1].end2end else "one2many", output)
        model.model[-1].xyxy = True
        expected = model.model[-1]._inference(branch)[0].T
    torch.testing.assert_close(
        torch.cat([centres - distances[:, :2], centres + distances[:, 2:]], 1), expected[:, :4], atol=0.5, rtol=0
    )
    torch.testing.assert_close(logits, branch["scores"][0].T, atol=0.02, rtol=0)
    assert detector.explain(street[:300, :400], (50, 50, 150, 150)).shape == (300, 400)


class _Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_checkpoint_cannot_run_code(tmp_path):
    torch.save({"model": _Trap(str(tmp_path / "ran"))}, tmp_path / "trap.pt")
    with pytest.raises(InputError, match=r"trap\.pt"):
        weatherviz.load(tmp_path / "trap.pt")
    assert not (tmp_path / "ran").exists()


def test_another_task_is_refused(tmp_path):
    torch.save({"model": SegmentationModel("yolo11n-seg.yaml", verbose=False)}, tmp_path / "seg.pt")
    with pytest.raises(InputError, match="Segment head"):
        weatherviz.load(tmp_path / "seg.pt")
