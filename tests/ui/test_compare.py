import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.samples import write_clip
from tests.ui.actions import boxes, choose, run_clip, save, slide, upload
from weatherviz import Detector
from weatherviz.ui.common import FIRST_CONF


def test_an_upload_is_filtered_zoomed_and_saved(visit, yolo, street, tmp_path, monkeypatch):
    page, path = visit(), tmp_path / "<i>${1+1}{{x}}.heic"
    Image.fromarray(street[300:900]).save(path)
    upload(page, path)
    expect(page.locator("#compare-panels")).to_contain_text(f"{path.name}, 810 × 600")
    loose, strict = yolo.detect(path, 0.05, 0.9), yolo.detect(path, 0.05)
    assert len(loose) > len(strict) > 0
    monkeypatch.setattr(Detector, "candidates", None)  # From here on, no network may run.

    slide(page, "Confidence", 0.05)
    boxes(page, len(strict))
    records = [own for own in json.loads(save(page, "Save JSON").read_text()) if own["model"] == "yolo11"]
    np.testing.assert_allclose([own["xyxy"] for own in records], strict.xyxy, atol=0.01)
    assert Image.open(save(page, "Save picture")).width > 3 * 810
    page.get_by_label("Zoom in").first.click()
    slide(page, "Overlap allowed (IoU)", 0.9)
    boxes(page, len(loose))
    for panel in page.locator("#compare-panels .wv-frame").all():
        assert panel.locator(".wv-layer").bounding_box()["width"] == pytest.approx(
            1.7 * panel.bounding_box()["width"], abs=2
        )
    page.get_by_label("person", exact=True).uncheck()
    boxes(page, int((loose.class_id != 0).sum()))
    page.get_by_label("Only where the models disagree").check()
    expect(page.locator("#compare-panels .wv-dashed").first).to_be_attached()

    expect(visit().locator("#compare-panels")).not_to_contain_text("heic")


def test_a_broken_upload_names_its_cause_and_the_next_one_works(visit, street, tmp_path):
    page = visit()
    (tmp_path / "<b>x.jpg").write_text("hello")
    upload(page, tmp_path / "<b>x.jpg")
    expect(page.locator(".toast-body")).to_contain_text("<b>x.jpg is not a JPEG")
    Image.fromarray(street).save(tmp_path / "fine.tiff")
    upload(page, tmp_path / "fine.tiff")
    expect(page.locator("#compare-panels")).to_contain_text("fine.tiff")
    page.locator(".wv-examples button", has_text="plain").first.click()
    expect(page.locator("#compare-panels")).to_contain_text("3.png")


def test_paste_and_webcam(visit):
    page = visit(permissions=["camera", "clipboard-read", "clipboard-write"])
    page.evaluate("""async () => {
        const canvas = new OffscreenCanvas(333, 222);
        canvas.getContext("2d").fillRect(0, 0, 333, 222);
        await navigator.clipboard.write([new ClipboardItem({"image/png": await canvas.convertToBlob()})]);
    }""")
    page.get_by_label("Paste from clipboard").click()
    expect(page.locator("#compare-panels")).to_contain_text("333 × 222")
    page.get_by_label("Capture from camera").click()
    page.get_by_text("Click to Access Webcam").click()
    page.wait_for_function("document.querySelector('video')?.readyState >= 2")
    page.get_by_label("capture photo").click()
    expect(page.locator("#compare-panels")).not_to_contain_text("333 × 222")


def test_a_phone_needs_no_sideways_scrolling(visit):
    page = visit(width=390, color_scheme="dark", is_mobile=True, has_touch=True)
    first, second = (page.locator("#compare-panels .wv-panel").nth(i).bounding_box() for i in (0, 1))
    assert first["x"] == second["x"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_tiles_find_other_boxes_and_explain_shows_the_tile(visit, yolo, street, tmp_path):
    page, path = visit(), tmp_path / "many.png"
    Image.fromarray(np.tile(street[300:900:2, ::2], (3, 3, 1))).save(path)
    upload(page, path)
    expect(page.locator("#compare-panels")).to_contain_text("many.png")
    choose(page, "Input size", "1280 px, in tiles")
    tiled = yolo.at(1280, tiled=True).detect(path, FIRST_CONF)
    assert len(tiled) != len(yolo.detect(path, FIRST_CONF))
    boxes(page, len(tiled))
    page.locator("#compare-panels .wv-mark").last.dispatch_event("click")
    expect(page.locator("#explain-panels")).to_contain_text("many.png at 1280 px")


def test_a_clip_plays_with_its_counts(visit, street, tmp_path):
    page = visit()
    run_clip(page, write_clip(tmp_path / "<b>x.mp4", [street[400:856:2, ::2]] * 5))
    expect(page.locator("#clip-status")).to_contain_text("5 frames")
    page.wait_for_function("document.querySelector('#clip-result video')?.videoWidth > 3 * 640")
    expect(page.get_by_text("Detections over time")).to_be_visible()
    expect(page.locator("#clip-files")).to_contain_text("json")
