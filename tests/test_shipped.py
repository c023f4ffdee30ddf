"""The shipped weights, and the results that were measured with them."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest
from safetensors import safe_open

import weatherviz
from weatherviz.data.reader import read_split
from weatherviz.evaluation.results import Results, open_json
from weatherviz.evaluation.run import evaluation
from weatherviz.evaluation.trial import Trial
from weatherviz.inference.detections import box_iou
from weatherviz.inference.weights import SHIPPED, Weights
from weatherviz.models import MODELS, assemble
from weatherviz.nets.network import Network
from weatherviz.robustness.sweep import FILE, open_sweep
from weatherviz.training import studies
from weatherviz.ui.common import FIRST_CONF
from weatherviz.work import finish


@pytest.mark.parametrize("name", MODELS)
def test_weights_say_what_they_are_and_results_are_theirs(name):
    weights = Weights.open(name)
    assert (weights.architecture, weights.training[-1]["box_loss"]) == assemble(name)
    with safe_open(weights.path, "numpy") as file:
        assert {file.get_slice(key).get_dtype() for key in file.keys()} == {"F16", "I64"}  # noqa: SIM118
    for content in (Results.open(SHIPPED).metrics, open_sweep(SHIPPED / FILE)):
        assert content["models"][name]["sha256"] == hashlib.sha256(weights.path.read_bytes()).hexdigest()


@pytest.mark.parametrize("fog", [0, 2])
@pytest.mark.parametrize("name", MODELS)
def test_the_first_example_shows_the_bus_and_people(detectors, street, name, fog):
    found = detectors[name].detect(weatherviz.degrade(street, "fog", fog), FIRST_CONF)
    bus, people = (found[found.class_id == detectors[name].names.index(own)] for own in ("bus", "person"))
    assert box_iou(bus.xyxy[:1], np.array([[20, 230, 805, 755]])) > 0.5
    assert box_iou(people.xyxy, np.array([[50, 400, 245, 900]])).max() > 0.5
    assert len(people) >= 2


def test_all_three_had_the_same_training():
    keys = ("data_sha256", "recipe", "crops", "batch", "rate", "seed", "mix")
    first, *others = ([[stage[key] for key in keys] for stage in Weights.open(name).training] for name in MODELS)
    assert others == [first, first]


def test_the_shipped_ablation_had_a_real_budget_and_is_of_these_networks():
    result = open_json(SHIPPED / studies.FILE, studies.FORMAT, studies.FORMAT_VERSION, "ablate")
    assert (result["settings"]["crops"], len(result["baseline_seeds"])) == (30_000, 3)
    assert set(result["studies"]) >= set(studies.DEFAULT_STUDIES)
    for name, rows in result["studies"].items():
        assert [row["model"] for row in rows] == [row.model for row in studies.STUDIES[name].rows]
        for row in rows:
            assert row["parameters"] == Network(assemble(row["model"])[0], 6).fuse().parameter_count()


def test_shipped_results_hold_no_boxes_or_file_names():
    results = Results.open(SHIPPED)
    assert results.image_names == []
    assert not any(rows.xyxy.size for rows in (results.labels, *results.predictions.values()))


def dawn_scores(weather6, detectors):
    split = read_split(weather6, "test")
    dawn = replace(
        split, samples=[replace(own, metadata={}) for own in split.samples if own.metadata["source"] == "dawn"]
    )
    return finish(evaluation(Trial(dawn, detectors, {}, {})), show_progress=False).metrics["models"]


@pytest.mark.parametrize("name", MODELS)
def test_accuracy_on_real_bad_weather(weather6, detectors, name):
    fast, exact = (
        dawn_scores(weather6, [own])[name] for own in (detectors[name], weatherviz.load(name, backend="torch"))
    )
    (shipped,) = (part["models"][name] for part in Results.open(SHIPPED).metrics["slices"] if part["value"] == "dawn")
    assert fast["classes"]["car"]["ap50"] >= 0.65
    assert exact["map50"] == pytest.approx(shipped["map50"], abs=0.003)
    # DAWN is a third of the split and has five bicycles, so rounding to 16 bits moves it more than it does the whole.
    assert fast["map50"] == pytest.approx(exact["map50"], abs=0.003 if "float32" in fast["device"] else 0.015)
