import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.samples import write
from weatherviz.cli import main
from weatherviz.data.photo import street_photo


def test_detect_finishes_a_folder_that_holds_a_broken_file(tmp_path, yolo, capsys):
    photo = street_photo().read_bytes()
    folder = write(tmp_path, {"a/x.jpg": photo, "b/X.JPG": photo, "broken.png": "no", "notes.txt": "hello"})
    for _ in range(2):  # The second run must not read the first one's pictures.
        assert (
            main(
                [
                    "detect",
                    str(folder),
                    str(folder / "a/x.jpg"),
                    "--model",
                    "yolo11",
                    "--conf",
                    "0.02",
                    "--out",
                    str(folder / "out"),
                ]
            )
            == 1
        )
    assert "broken.png is not a JPEG" in capsys.readouterr().err
    assert sorted(path.name for path in (folder / "out").iterdir()) == [
        "X-2.compare.jpg",
        "detections.json",
        "x.compare.jpg",
    ]
    records, expected = json.loads((folder / "out/detections.json").read_text()), yolo.detect(street_photo(), 0.02)
    assert list(records[0]) == ["image", "model", "label", "confidence", "xyxy"]
    assert [record["label"] for record in records] == [yolo.names[i] for i in expected.class_id] * 2
    np.testing.assert_allclose([record["xyxy"] for record in records[: len(expected)]], expected.xyxy, atol=0.01)


def test_detect_uses_all_three_models_by_default(tmp_path, detectors):
    command = [sys.executable, "-m", "weatherviz", "detect", street_photo(), "--conf", "0.02", "--out", tmp_path]
    subprocess.run(command, check=True)
    assert {record["model"] for record in json.loads((tmp_path / "detections.json").read_text())} == set(detectors)
    assert Image.open(tmp_path / "bus.compare.jpg").width > 3 * 810


def test_explain_writes_a_picture(tmp_path, capsys):
    assert (
        main(
            [
                "explain",
                str(street_photo()),
                "--model",
                "yolo11",
                "--box",
                "50",
                "400",
                "240",
                "900",
                "--label",
                "person",
                "--out",
                str(tmp_path),
            ]
        )
        == 0
    )
    assert "person 0." in capsys.readouterr().out
    assert Image.open(tmp_path / "bus.explain.jpg").height > 1080


def test_evaluate_and_robustness_write_their_folders(street_dataset, tmp_path, capsys):
    common = [str(street_dataset), "--model", "yolo11", "--map", "bicycle=", "--out", str(tmp_path)]
    assert main(["evaluate", *common]) == main(["robustness", *common, "--kind", "fog", "--severity", "3"]) == 0
    assert "4 images" in capsys.readouterr().out
    metrics, sweep = (json.loads((tmp_path / name).read_text()) for name in ("metrics.json", "robustness.json"))
    assert metrics["models"]["yolo11"]["map50"] == sweep["models"]["yolo11"]["map50"]
    assert "bicycle" not in metrics["classes"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["detect", "x.jpg", "--model", "yolo99"], "neither a weights file"),
        (["evaluate", "nowhere"], "does not exist"),
        (["robustness", "nowhere", "--kind", "hail"], "Unknown kind"),
        (["explain", str(street_photo()), "--model", "yolo11", "--label", "kite"], "No model has a class"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, capsys, words, cause):
    assert main([*words, "--out", str(tmp_path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_help_imports_nothing_heavy():
    code = "import sys, weatherviz.cli; assert not {'numpy', 'torch', 'gradio'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
