import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st

from weatherviz.inference.comparison import Run, group
from weatherviz.inference.detections import Detections, box_iou
from weatherviz.inference.letterbox import Letterbox

sides = st.integers(1, 9000)


def random_boxes(seed, count=60):
    rng = np.random.default_rng(seed)
    corner = rng.uniform(0, 60, (count, 2))
    xyxy = np.c_[corner, corner + rng.uniform(5, 50, (count, 2))].astype(np.float32)
    return Detections(xyxy, np.sort(rng.random(count, np.float32))[::-1].copy(), rng.integers(0, 3, count))


@given(sides, sides, st.sampled_from([32, 64]))
def test_boxes_come_back_from_the_canvas(width, height, stride):
    letterbox = Letterbox((width, height), stride)
    box = np.array([[0.1, 0.2, 0.7, 1]]) * (width, height, width, height)
    assert all(side % stride == 0 for side in letterbox.canvas_wh)
    np.testing.assert_allclose(letterbox.to_photo(letterbox.to_canvas(box)), box, rtol=1e-5)


@given(st.integers(100, 2000), st.integers(100, 2000))
def test_pixels_boxes_and_maps_move_together(width, height):
    letterbox, pixels = Letterbox((width, height)), np.zeros((height, width, 3), np.uint8)
    pixels[height // 4 : height // 2, width // 2 :] = 255
    white = letterbox.apply(pixels)[..., 0] > 127
    ys, xs = white.nonzero()
    expected = letterbox.to_canvas(np.array([width // 2, height // 4, width, height // 2]))
    np.testing.assert_allclose([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], expected, atol=1)
    assert letterbox.crop(white.astype(np.float32)).sum() == white.sum()


@given(st.integers(0, 999), st.floats(0.05, 0.95))
def test_suppression_and_overlap_agree_with_torchvision(seed, iou):
    boxes = random_boxes(seed)
    xyxy, confidence, class_id = map(torch.from_numpy, (boxes.xyxy, boxes.confidence, boxes.class_id))
    assert boxes.survivors(iou).tolist() == torchvision.ops.batched_nms(xyxy, confidence, class_id, iou).tolist()
    assert box_iou(boxes.xyxy, boxes.xyxy) == pytest.approx(torchvision.ops.box_iou(xyxy, xyxy).numpy(), abs=1e-5)


def run_of(boxes, names=("car", "bus", "person")):
    return Run("", "", list(names), "", 0, boxes, boxes)


@given(st.integers(0, 999))
def test_grouping_uses_each_box_once(seed):
    runs = [run_of(random_boxes(seed + i, 20 * i)) for i in range(3)]
    used = sorted(pair for sighting in group(runs) for pair in sighting.boxes.items())
    assert used == [(position, index) for position, run in enumerate(runs) for index in range(len(run.found))]


def test_a_class_that_a_model_lacks_is_no_disagreement():
    boxes = Detections(np.array([[0, 0, 9, 9]] * 2, np.float32), np.array([0.9, 0.8], np.float32), np.array([0, 1]))
    runs = [run_of(boxes, ["Van", "kite"]), run_of(boxes[:1]), run_of(boxes[:0])]
    assert [(own.kind, list(own.boxes), own.missed_by) for own in group(runs)] == [
        ("car", [0, 1], [2]),
        ("kite", [0], []),
    ]
