import json
import math

import numpy as np
import plotly.graph_objects as go
import pytest

import weatherviz
from weatherviz import Detections, Detector
from weatherviz.inference.comparison import Run
from weatherviz.robustness.survival import SEVERITIES, Survival
from weatherviz.robustness.sweep import open_sweep
from weatherviz.views.survival import degraded_panels, survival_chart
from weatherviz.views.sweep import sweep_chart


def run(scores):
    """Cars in fixed places, with these scores."""
    xyxy = np.array([[50 * place, 0, 50 * place + 20, 20] for place in range(len(scores))], np.float32)
    boxes = Detections(xyxy, np.array(scores, np.float32), np.zeros(len(scores), np.int64))
    return Run("", "model", ["car"], "", 0, boxes[np.argsort(-boxes.confidence)], boxes).select(0.25, 0.5)


def test_survival_by_hand():
    ladder = [[run([0.9, 0.8 - s / 4, 0.1 * s]), run([0.6 - s / 10, 0.1, 0.1])] for s in SEVERITIES]
    survival = Survival.of(ladder)
    assert survival.lost_at().tolist() == [[math.inf, 2.5], [4, 0]]
    assert survival.kept()[:, [0, -1]].tolist() == [[2, 1], [1, 0]]
    assert survival.new[:, [0, -1]].tolist() == [[0, 1], [0, 0]]
    assert survival.confidence[1, 1] == pytest.approx(0.1)
    assert [panel.note for panel in degraded_panels(ladder[0], ladder[-1])] == [
        "keeps 1 of 2 · loses 1 · 1 new",
        "keeps 0 of 1 · loses 1 · 0 new",
    ]
    assert len(go.Figure(survival_chart(survival, ["a", "b"], "fog", 0, 0.25)).data) == 4


def test_a_photo_with_no_objects_survives():
    survival = Survival.of([[run([0.1 * s])] for s in SEVERITIES])
    assert (survival.lost_at().shape, survival.new[0, -1]) == ((1, 0), 1)
    assert len(survival_chart(survival, ["a"], "fog", 0, 0.25)["data"]) == 1


def test_a_sweep_gives_all_models_the_same_pixels_and_resumes(street_dataset, detectors, tmp_path, monkeypatch):
    monkeypatch.setenv("WEATHERVIZ_CACHE", str(tmp_path / "cache"))
    seen, detect = {}, Detector.detect
    monkeypatch.setattr(
        Detector,
        "detect",
        lambda own, pixels, conf: seen.setdefault(own.name, []).append(pixels.tobytes()) or detect(own, pixels, conf),
    )
    options = {"models": [detectors["yolo11"], detectors["dfa-yolo"]], "kinds": ["noise"], "limit": 3}
    weatherviz.sweep(street_dataset, severities=[5], **options)
    result = weatherviz.sweep(street_dataset, severities=[5, 1], out=tmp_path, **options)
    assert sorted(seen["yolo11"]) == sorted(set(seen["dfa-yolo"]))
    assert len(seen["yolo11"]) == 3 * 3
    clean, mild, severe = (condition["models"]["yolo11"]["map50"] for condition in result["conditions"])
    assert clean > severe < mild
    assert result["models"]["yolo11"]["rpc"] == pytest.approx((mild + severe) / 2 / clean)
    assert open_sweep(tmp_path / "robustness.json") == json.loads(json.dumps(result))
    assert "COCO-C" in (tmp_path / "robustness.html").read_text("utf-8")
    assert len((tmp_path / "robustness.csv").read_text().splitlines()) == 1 + 2 * 3
    assert go.Figure(sweep_chart(result, "noise")).data[0].x == (0, 1, 5)
