import csv
import json
import shutil

import numpy as np
import plotly.graph_objects as go
import pytest

import weatherviz
from tests.samples import pycocotools_scores, random_coco, write_coco
from weatherviz import Detector, InputError
from weatherviz.data.reader import read_split
from weatherviz.evaluation.results import Results
from weatherviz.evaluation.run import evaluation
from weatherviz.evaluation.trial import Trial
from weatherviz.views.curves import errors_chart, f1_chart, pr_chart


@pytest.fixture
def detections(monkeypatch, tmp_path, detectors):
    """The images that models have run on, with an empty cache."""
    monkeypatch.setenv("WEATHERVIZ_CACHE", str(tmp_path / "cache"))
    calls, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *args: calls.append(args[1]) or detect(*args))
    return calls


def test_a_model_finds_its_own_labels_and_its_files_score_the_same(street_dataset, detectors, tmp_path):
    results = weatherviz.evaluate(street_dataset, list(detectors.values()), out=tmp_path)
    models = json.loads((tmp_path / "metrics.json").read_text())["models"]
    assert models["yolo11"]["map50"] > 0.8
    assert models["yolo11"]["parameters"] == pytest.approx(2.58e6, rel=0.01)
    assert models["yolo11"]["gflops"] == pytest.approx(6.3, rel=0.03)
    labels = json.loads((tmp_path / "coco" / "labels.json").read_text())
    files = {name: tmp_path / "coco" / f"{name}.json" for name in detectors}
    again = weatherviz.evaluate(street_dataset, [], predictions=files).metrics["models"]
    for name, own in models.items():
        expected = np.nanmean(pycocotools_scores(labels, json.loads(files[name].read_text()))[..., 0])
        assert [own["map50_95"], again[name]["map50_95"]] == pytest.approx([expected] * 2, abs=1e-9)
    reopened = Results.open(tmp_path)
    assert reopened.metrics == results.metrics
    assert np.array_equal(
        reopened.outcomes("fgcv-det", 1, 0.01).matrix(), results.outcomes("fgcv-det", 1, 0.01).matrix()
    )


def test_the_cache_is_by_content_and_outlives_damage(street_dataset, yolo, detections, tmp_path):
    first = weatherviz.evaluate(street_dataset, yolo).metrics
    copy = shutil.copytree(street_dataset, tmp_path / "streets")
    detections.clear()
    assert (weatherviz.evaluate(copy, yolo).metrics, detections) == (first, [])
    shutil.copy(copy / "images/test/0.png", copy / "images/test/1.png")
    assert weatherviz.evaluate(copy, yolo).metrics["models"]["yolo11"]["map50"] < first["models"]["yolo11"]["map50"]
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "predictions.sqlite").write_bytes(b"junk" * 999)
    assert weatherviz.evaluate(street_dataset, yolo).metrics["slices"] == first["slices"]


def test_an_interrupted_run_goes_on(street_dataset, yolo, detections):
    job = evaluation(Trial(read_split(street_dataset), [yolo], {}, {}))
    next(job)
    job.close()
    assert detections
    list(Trial(read_split(street_dataset), [yolo], {}, {}).clean())
    assert len(detections) == 4


def test_a_truncated_image_is_left_out_and_named(street_dataset, yolo, tmp_path):
    image = shutil.copytree(street_dataset, tmp_path / "set") / "images/test/2.png"
    image.write_bytes(image.read_bytes()[:9999])
    metrics = weatherviz.evaluate(tmp_path / "set", yolo).metrics
    assert (metrics["images"], sum(metrics["slices"][0]["labels"].values())) == (3, 18)
    assert "2.png is damaged" in " ".join(metrics["notes"])


def test_names_stay_text_in_the_report_charts_and_sheets(tmp_path):
    dataset, files = write_coco(tmp_path, *random_coco(0))
    results = weatherviz.evaluate(
        dataset, [], out=tmp_path / "out", predictions={"<i>m</i>": files["good"], "empty": files["poor"]}
    )
    report = (tmp_path / "out" / "report.html").read_text("utf-8").partition("</head>")[2]
    assert "&lt;b&gt;x&lt;/b&gt;" in report
    assert not any(text in report for text in ("<b>x", "<i>m", "\\u003cb\\u003ex", "src="))
    with (tmp_path / "out" / "classes.csv").open() as file:
        assert {row["class"] for row in csv.DictReader(file)} == {"car", "<b>x</b>", "'=1+1"}
    for figure in (pr_chart(results, 0, 1), f1_chart(results, 0, None, 0.3), errors_chart(results, 0)):
        assert go.Figure(figure).data[0].name.startswith("&lt;i&gt;m")


def test_a_detector_that_finds_nothing_scores_zero(tmp_path):
    labels, results = random_coco(0)
    dataset, files = write_coco(tmp_path, labels, results | {"none": []})
    assert (
        weatherviz.evaluate(dataset, [], out=tmp_path / "out", predictions=files).metrics["models"]["none"]["map50"]
        == 0
    )


def test_a_file_that_is_no_result_is_refused(tmp_path):
    np.savez(tmp_path / "results.npz", header=np.array([{"pickled": 1}]))
    with pytest.raises(InputError, match="not from `weatherviz evaluate`"):
        Results.open(tmp_path)
