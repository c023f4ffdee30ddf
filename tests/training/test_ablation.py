import json
import shutil
from dataclasses import replace

import pytest
from PIL import Image

from weatherviz.cli import main
from weatherviz.inference.detector import load
from weatherviz.training import ablation, recipes
from weatherviz.training.studies import STUDIES
from weatherviz.training.trainer import Trainer
from weatherviz.views.ablation import ablation_html


@pytest.fixture
def command(street_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("weatherviz.heap.keep_freed_memory", lambda: None)
    monkeypatch.setitem(recipes.RECIPES, "fast", replace(recipes.RECIPES["fast"], sizes=(64,), final_sizes=(64,)))
    monkeypatch.setattr(ablation, "load", lambda *args: load(*args).at(160))
    data = shutil.copytree(street_dataset, tmp_path / "data")
    for kind in ("images", "labels"):
        shutil.copytree(data / kind / "test", data / kind / "train")
    with (data / "data.yaml").open("a") as file:
        file.write("\ntrain: images/train\n")
    return ["ablate", str(data), "--crops=2", "--batch=2", "--seeds=2", f"--out={tmp_path / 'out'}"]


def test_every_study_runs_and_a_repeat_trains_nothing(command, tmp_path, monkeypatch):
    assert main([*command, "--study=all"]) == 0
    result = json.loads((tmp_path / "out/ablation.json").read_text())
    rows = {(name, row["label"]): row for name, own in result["studies"].items() for row in own}
    assert len(rows) == sum(len(study.rows) for study in STUDIES.values())
    assert all(0 <= row["map50"] <= 1 for row in rows.values())
    assert len({row["parameters"] for row in result["studies"]["fgcv-necks"]}) == 5
    assert [own["seed"] for own in result["baseline_seeds"]] == [0, 1]
    assert len(list((tmp_path / "out").glob("*/weights.safetensors"))) == 29
    assert "BiFPN + P2" in (tmp_path / "out/ablation.html").read_text()
    monkeypatch.setattr(Trainer, "learn", None)
    assert main([*command, "--study=apconv-layers"]) == 0
    assert json.loads((tmp_path / "out/ablation.json").read_text()) == result


@pytest.fixture
def scored(monkeypatch):
    """The runs that were scored, in order. Each scores its place in that order."""
    runs = []

    def score(path, *_):
        runs.append(path.parent.name)
        return {"map50": len(runs) / 100, "map50_95": 0, "parameters": 1}

    monkeypatch.setattr(ablation, "_score", score)
    monkeypatch.setitem(STUDIES, "dfa-parts", STUDIES["dfa-parts"]._replace(rows=STUDIES["dfa-parts"].rows[:2]))
    monkeypatch.setitem(STUDIES, "fgcv-parts", STUDIES["fgcv-parts"]._replace(rows=STUDIES["fgcv-parts"].rows[:2]))
    return runs


def test_a_result_goes_on_without_its_runs(command, scored, tmp_path, capsys):
    assert main([*command, "--study=dfa-parts"]) == 0
    for folder in (tmp_path / "out").glob("*-seed*"):
        shutil.rmtree(folder)
    assert main([*command, "--study=fgcv-parts", "--crops=4"]) == 1
    assert "differ in crops" in capsys.readouterr().err
    assert main([*command, "--study=fgcv-parts", "--seed=7"]) == 1
    assert "its runs are gone" in capsys.readouterr().err
    assert main([*command, "--study=fgcv-parts", "--seeds=1"]) == 0
    assert scored == ["yolo11-seed0", "yolo11+dsa-seed0", "yolo11-seed1", "yolo11+hd-seed0"]
    result = json.loads((tmp_path / "out/ablation.json").read_text())
    tables = [*result["studies"].values(), result["baseline_seeds"]]
    assert [[row["map50"] for row in table] for table in tables] == [[0.01, 0.02], [0.01, 0.04], [0.01, 0.03]]


def test_changed_images_are_scored_again_and_trained_rows_come_first(command, scored, tmp_path):
    assert main([*command, "--study=fgcv-parts", "--seeds=1"]) == 0
    path = next((tmp_path / "data/images/test").iterdir())
    Image.open(path).point(lambda value: value // 2).save(path)
    assert main([*command, "--seeds=1"]) == 0
    assert scored == ["yolo11-seed0", "yolo11+hd-seed0"] * 2 + ["yolo11+dsa-seed0"]


def test_changed_training_images_are_refused_and_the_result_is_kept(command, scored, tmp_path, capsys):
    command += ["--study=fgcv-parts", "--seeds=1"]
    assert main(command) == 0
    result = (tmp_path / "out/ablation.json").read_bytes()
    path = next((tmp_path / "data/images/train").iterdir())
    Image.open(path).point(lambda value: value // 2).save(path)
    assert main(command) == 1
    assert "differs in images_digest" in capsys.readouterr().err
    assert (tmp_path / "out/ablation.json").read_bytes() == result


def test_a_result_that_names_no_inputs_is_scored_again(command, scored, tmp_path):
    command += ["--study=fgcv-parts", "--seeds=1"]
    assert main(command) == 0
    result = json.loads((path := tmp_path / "out/ablation.json").read_text())
    del result["inputs_digest"]
    path.write_text(json.dumps(result))
    assert main(command) == 0
    assert scored == ["yolo11-seed0", "yolo11+hd-seed0"] * 2


def test_scoring_on_the_training_images_is_refused(command, capsys):
    assert main([*command, "--split=train"]) == 1
    assert "apart from the images that it trains on" in capsys.readouterr().err


def test_a_gain_within_the_seeds_spread_is_called_noise():
    def row(score):
        return {"label": "row", "map50": score, "map50_95": score / 2, "parameters": 1e6}

    html = ablation_html(
        {
            "settings": {"crops": 1, "recipe": "fast", "scale": "n"},
            "description": "",
            "baseline_seeds": [row(0.2), row(0.21)],
            "studies": {"fgcv-necks": [row(0.2), row(0.205), row(0.25), {"label": "late"}, row(0.1)]},
        }
    )
    assert ("+0.5, within noise" in html, "+5.0, within" in html, "not run yet" in html) == (True, False, True)


def test_a_gain_that_other_images_could_undo_is_called_noise():
    def row(score, low, high):
        resampled = [low] * 10 + [None] + [high] * 10
        return {"label": "row", "map50": score, "map50_95": 0, "parameters": 1, "resampled_map50": resampled}

    rows = [row(0.2, 0.1, 0.3), row(0.21, 0.09, 0.33), row(0.24, 0.13, 0.35), {"label": "late"}, {"label": "late"}]
    settings = {"crops": 1, "recipe": "fast", "scale": "n"}
    html = ablation_html(
        {"settings": settings, "description": "", "baseline_seeds": rows[:1], "studies": {"fgcv-necks": rows}}
    )
    assert ("+1.0, within noise" in html, "+4.0, within" in html, "+3.0 to +5.0" in html) == (True, False, True)
