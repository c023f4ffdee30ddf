"""Several visitors at once, long jobs, and input that must be refused."""

import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect

from tests.samples import write_clip
from tests.ui.actions import run_clip, save, score, slide, upload
from weatherviz.data.photo import street_photo
from weatherviz.data.video import Clip, Frame
from weatherviz.evaluation.predict import Predictor
from weatherviz.ui import clip, datasets, storage

TABS = {"Compare": "#compare-panels", "Explain": "#explain-panels", "Robustness": "#robustness-panels"}


@pytest.fixture
def photos(street, tmp_path):
    paths = [tmp_path / f"visitor{index}.png" for index in range(8)]
    for index, path in enumerate(paths):
        Image.fromarray(street[:, 25 * index :][:, :620]).save(path, compress_level=1)
    return paths


def test_eight_visitors_each_see_their_own_photo_and_thresholds(visit, photos, detectors):
    pages, confs = [visit() for _ in photos], [0.05 + 0.02 * index for index in range(8)]
    tabs = [[*TABS][index % 3] for index in range(8)]
    for page, conf, tab in zip(pages, confs, tabs, strict=True):
        slide(page, "Confidence", f"{conf:.2f}".rstrip("0"))
        page.get_by_role("tab", name=tab).click()
    for page, path in zip(pages, photos, strict=True):
        upload(page, path)
    for page, path, conf, tab in zip(pages, photos, confs, tabs, strict=True):
        expect(page.locator(f"{TABS[tab]} .wv-layer[aria-label*={path.stem}]")).to_have_count(3)
        page.get_by_role("tab", name="Compare").click()
        expect(page.locator("#compare-panels")).to_contain_text(path.name)
        saved = [own["confidence"] for own in json.loads(save(page, "Save JSON").read_text())]
        alone = np.concatenate([detector.detect(path, conf).confidence for detector in detectors.values()])
        np.testing.assert_allclose(saved, alone, atol=1e-4)
        assert [other for other in photos if other.stem in page.content()] == [path]


def test_eight_programs_at_once_get_what_each_would_alone(address, photos, detectors):
    jobs = [(path, [*detectors][index % 3], 0.05 + 0.02 * index) for index, path in enumerate(photos)]

    def ask(job):
        with closing(Client(address, verbose=False)) as client:
            return client.predict(handle_file(job[0]), *job[1:], api_name="/detect")

    with ThreadPoolExecutor(8) as pool:
        for (path, model, conf), records in zip(jobs, pool.map(ask, jobs), strict=True):
            alone = detectors[model].detect(path, conf).confidence
            np.testing.assert_allclose([own["confidence"] for own in records], alone, atol=1e-4)


@pytest.mark.parametrize(("job", "end"), [("data set", "Cancel"), ("data set", None), ("clip", "Stop"), ("clip", None)])
def test_a_long_job_blocks_nobody_and_stops_when_cancelled_or_left(visit, client, monkeypatch, tmp_path, job, end):
    steps, blank = [], np.zeros((36, 64, 3), np.uint8)

    def endless(make):
        while True:
            time.sleep(0.05)
            steps.append(1)
            yield make()

    if job == "clip":
        monkeypatch.setattr(Clip, "frames", lambda *_: endless(lambda: Frame(len(steps), (64, 36), blank)))
        run_clip(page := visit(), write_clip(tmp_path / "long.mp4", [blank]))
    else:
        monkeypatch.setattr(Predictor, "run", lambda _, samples, start: endless(lambda: start))
        score(page := visit("Evaluate"))
    expect(page.locator(".wv-progress:visible")).to_be_visible()
    assert client.predict(handle_file(street_photo()), "yolo11", 0.05, api_name="/detect")
    expect(page.locator(".wv-progress:visible")).to_be_visible()
    page.get_by_role("button", name=end, exact=True).click() if end else page.close()
    for _ in range(20):
        before = len(steps)
        time.sleep(1.5)
        if len(steps) == before:
            return
    pytest.fail("the job goes on")


@pytest.mark.parametrize("meta", [{}, {"meta": {"_type": "gradio.FileData"}}])
def test_no_handler_takes_a_path_or_an_address_for_a_file(address, street_dataset, meta):
    config = httpx.get(f"{address}config").json()
    takes_files = {own["id"] for own in config["components"] if own["type"] in ("image", "file")}
    handlers = [own for own in config["dependencies"] if own["backend_fn"] and takes_files & set(own["inputs"])]
    assert len(handlers) >= 9
    for handler in handlers:
        for path in (str(street_dataset / "images/test/0.png"), f"{address}config"):
            data = [{"path": path} | meta if own in takes_files else None for own in handler["inputs"]]
            session = {"session_hash": os.urandom(8).hex()}
            httpx.post(f"{address}gradio_api/queue/join", json={"data": data, "fn_index": handler["id"]} | session)
            assert "not an uploaded file" in httpx.get(f"{address}gradio_api/queue/data", params=session).text
    assert httpx.get(f"{address}gradio_api/file={street_dataset}/images/test/0.png").status_code == 403
    assert httpx.get(f"{address}gradio_api/file={storage.root()}").status_code == 403
    assert address.startswith("http://127.0.0.1:")


def test_input_past_a_limit_is_refused(visit, client, monkeypatch, street_dataset, tmp_path):
    Image.new("1", (10_001, 10_000)).save(tmp_path / "huge.png")
    Image.new("1", (5000, 4000)).save(tmp_path / "large.png")
    for name, endpoint, cause in (("huge", "/detect", "100 megapixels"), ("large", "/degrade", "16 megapixels")):
        with pytest.raises(AppError, match=cause):
            client.predict(handle_file(tmp_path / f"{name}.png"), api_name=endpoint)
    monkeypatch.setattr(clip, "MAX_FRAMES", 2)
    monkeypatch.setattr(datasets, "MAX_IMAGES", 2)
    run_clip(page := visit(), write_clip(tmp_path / "long.mp4", [np.zeros((36, 64, 3), np.uint8)] * 3))
    expect(page.get_by_text("it has 3 frames, and the limit is 2")).to_be_visible()
    page.get_by_role("tab", name="Evaluate").click()
    page.get_by_text("Score your own data set").click()
    archive = shutil.make_archive(tmp_path / "many", "zip", street_dataset)
    page.locator("#dataset-upload input[type=file]").set_input_files(archive)
    expect(page.get_by_text("many has more than 2 images")).to_be_visible()


def test_an_oversized_upload_and_a_full_queue_are_refused(detectors, monkeypatch):
    from weatherviz.ui import page as pages

    monkeypatch.setattr(storage, "MAX_UPLOAD_MB", 1)
    monkeypatch.setattr(pages, "MAX_QUEUE", 2)
    with closing(pages.build_page([detectors["yolo11"]])) as page:
        pages.launch(page)
        api, (waiting, *_) = (
            f"{page.local_url}gradio_api",
            (own for own in page.fns.values() if own.api_name == "detect"),
        )
        assert httpx.post(f"{api}/upload", files={"files": ("big.jpg", bytes(2**21))}).status_code == 413
        waiting.fn = lambda *_: time.sleep(1)
        request = {"data": [None, "yolo11", 0.2], "fn_index": waiting._id, "session_hash": "s"}
        with httpx.Client() as web:
            answers = [web.post(f"{api}/queue/join", json=request) for _ in range(12)]
        assert (answers[0].status_code, answers[-1].status_code) == (200, 503)
        assert "Queue is full" in answers[-1].text


def test_names_stay_text_in_the_page_and_the_report(visit, street_dataset, tmp_path):
    copy = shutil.copytree(street_dataset, tmp_path / "copy")
    table = copy / "metadata.csv"
    table.write_text(table.read_text().replace("plain", "<b id=x>x</b>").replace("side", "=1+1"))
    score(page := visit("Evaluate"), shutil.make_archive(tmp_path / "odd", "zip", copy))
    expect(page.locator("#evaluate-slices")).to_contain_text("=1+1: <b id=x>x</b>")
    assert page.locator("b#x").count() == 0
    page.set_content(save(page, "Save report").read_text("utf-8"))
    expect(page.locator("body")).to_contain_text("=1+1: <b id=x>x</b>")


def test_stored_files_are_bounded_by_size_and_age(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_STORED_GB", 250e-9)
    for name, hours in (("new", 0), ("recent", 0.1), ("spare", 0.2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_bytes(bytes(100))
        os.utime(tmp_path / name, (time.time() - 3600 * hours,) * 2)
    storage.tidy(tmp_path)
    assert {own.name for own in tmp_path.iterdir()} == {"new", "recent"}
    os.utime(tmp_path / "recent", (time.time() - 3 * 3600,) * 2)
    storage.tidy(tmp_path)
    assert [own.name for own in tmp_path.iterdir()] == ["new"]
