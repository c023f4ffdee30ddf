import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from weatherviz import Detections, InputError
from weatherviz.data.photo import Photo
from weatherviz.inference.comparison import run_photo
from weatherviz.inference.detections import box_iou
from weatherviz.inference.shapes import Shapes
from weatherviz.inference.tiles import OVERLAP, in_tiles, starts


@given(st.integers(1, 5000))
def test_tiles_cover_a_side_and_overlap(length):
    own = np.array(starts(length))
    assert (own[0], own[-1]) == (0, max(length - 640, 0))
    assert (np.diff(own) <= 640 - OVERLAP).all()


def white_rectangles(pixels):
    _, _, stats, _ = cv2.connectedComponentsWithStats((pixels[..., 0] > 127).astype(np.uint8))
    xyxy = np.c_[stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]].astype(np.float32)
    return Detections(xyxy, np.ones(len(xyxy), np.float32), np.zeros(len(xyxy), np.int64))


@given(
    st.integers(0, 1900), st.integers(0, 900), st.integers(12, 900), st.integers(12, 500), st.sampled_from([1280, 4096])
)
def test_an_object_is_found_once_and_whole_wherever_the_tiles_cut(left, top, width, height, side):
    pixels = np.zeros((1080, 2000, 3), np.uint8)
    pixels[top : top + height, left : left + width] = 255
    found = in_tiles(white_rectangles, pixels, side).suppress(0.5)
    np.testing.assert_allclose(found.xyxy, white_rectangles(pixels).xyxy, atol=2)


def test_another_size_equals_the_photo_at_that_size_on_a_larger_canvas(yolo, street):
    square = np.ascontiguousarray(street[200:840, 100:740])
    small, usual = yolo.at(320).detect(square, 0.02), yolo.detect(square, 0.02)
    twice = yolo.at(320).detect(square.repeat(2, 0).repeat(2, 1), 0.02)
    np.testing.assert_allclose(twice.xyxy, 2 * small.xyxy, atol=0.01)
    assert (yolo.size, small.confidence[0] != usual.confidence[0]) == (640, True)
    np.testing.assert_array_equal(yolo.at(tiled=True).detect(square, 0.02).xyxy, usual.xyxy)
    with pytest.raises(InputError, match="160 to 4096"):
        yolo.at(0)


def test_a_photos_tiled_boxes_are_reported_in_its_own_pixels(yolo, street):
    photo, tiled = Photo.open(street, "street"), yolo.at(tiled=True)
    (run,) = run_photo([tiled], photo, 0.05)
    np.testing.assert_allclose([own["xyxy"] for own in run.records(photo)], tiled.detect(street, 0.05).xyxy, atol=0.02)


@pytest.mark.parametrize("size", [320, 1280, 1920])
@pytest.mark.parametrize("left", [0, 700, 1500])
def test_a_window_shows_its_box(size, left):
    pixels = np.zeros((900, 1600, 3), np.uint8)
    pixels[600:700, left : left + 100] = 255
    photo = Photo.open(pixels, "square")
    window, box = photo.window(size, white_rectangles(photo.seen).xyxy[0])
    assert max(window.size_wh) == 640
    np.testing.assert_allclose(white_rectangles(window.seen).xyxy, [box], atol=2)
    assert box[2] - box[0] == pytest.approx(100 * min(size / 1600, 1), abs=2)


def test_only_the_most_recent_shapes_are_kept():
    shapes, built = Shapes(), []
    shapes.limit = 2
    for side in (1, 2, 1, 3, 1, 2):
        assert shapes.get((side, side), lambda shape: built.append(shape[0]) or shape) == (side, side)
    assert built == [1, 2, 3, 2]


def test_a_large_jpeg_gives_the_same_boxes_in_python_and_the_page(yolo, street, tmp_path):
    Image.fromarray(street).resize((3001, 4001)).save(path := tmp_path / "large.jpg", quality=95)
    found, photo = yolo.detect(path, 0.1), Photo.open(path, "large")
    (run,) = run_photo([yolo], photo, 0.1)
    np.testing.assert_allclose([own["xyxy"] for own in run.records(photo)], found.xyxy, atol=0.02)
    whole = yolo.detect(np.asarray(Image.open(path)), 0.05)
    assert (box_iou(found.xyxy[:2], whole.xyxy).max(1) > 0.9).all()
