import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import weatherviz
from tests.samples import IMAGE, pycocotools_scores, random_coco, write, write_coco
from weatherviz.data.formats import visdrone
from weatherviz.evaluation.browse import Query, rank_images
from weatherviz.evaluation.precision import average_precision, hits_needed, label_counts
from weatherviz.views.scores import verdicts


def scored(folder, labels, results):
    dataset, files = write_coco(folder, labels, results)
    return weatherviz.evaluate(dataset, [], predictions=files)


@pytest.mark.parametrize("seed", range(6))
def test_scores_and_curves_equal_pycocotools(tmp_path, seed):
    labels, results = random_coco(seed)
    ours = scored(tmp_path, labels, results)
    for index, part in enumerate(ours.metrics["slices"]):
        for name, own in part["models"].items():
            expected = pycocotools_scores(labels, results[name], (3 * np.flatnonzero(ours.members[index])).tolist())
            assert [own["map50"], own["map50_95"]] == pytest.approx(
                [np.nanmean(expected[0, ..., 0]), np.nanmean(expected[..., 0])], abs=1e-9
            )
            by_size = [own["sizes"][size]["ap50_95"] for size in ("small", "medium", "large")]
            np.testing.assert_allclose(np.array(by_size, float), np.nanmean(expected[..., 1:], (0, 1, 2)), atol=1e-9)
            np.testing.assert_allclose(ours.curves(index)[name].precision, expected[0, :, :, 0].T, atol=1e-9)


def test_a_resample_scores_as_a_data_set_with_those_images_repeated(tmp_path):
    labels, results = random_coco(0)
    found = [
        row | {"score": 1 - i / 1000} for i, row in enumerate(np.random.default_rng(0).permutation(results["poor"]))
    ]
    ours = scored(tmp_path, labels, {"poor": found})
    weights = np.random.default_rng(1).integers(0, 4, (24, 3)).astype(np.float32)
    resampled = average_precision(ours.predictions["poor"], label_counts(ours.labels, 3, weights), weights)
    for column, drawn in enumerate(weights.T.astype(int)):

        def repeated(rows, key, drawn=drawn):
            return [row | {key: row[key] + 1000 * copy} for row in rows for copy in range(drawn[row[key] // 3])]

        copies = labels | {
            "images": repeated(labels["images"], "id"),
            "annotations": repeated(labels["annotations"], "image_id"),
        }
        np.testing.assert_allclose(
            resampled[:, column], pycocotools_scores(copies, repeated(found, "image_id"))[0, :, :, 0].mean(0)
        )


@given(st.integers(1, 100_000))
def test_recall_steps_round_as_pycocotools_does(labels):
    expected = np.searchsorted(np.arange(labels + 1) / labels, np.linspace(0, 1, 101))
    assert hits_needed(np.array([labels]))[0].tolist() == expected.tolist()


def test_verdicts_tell_a_real_difference_from_noise(tmp_path):
    labels, results = random_coco(0, images=60)
    ours = scored(tmp_path, labels, results | {"twin": results["good"][1:]})
    worse, twin = verdicts(ours)
    assert worse.startswith("poor is worse than good")
    assert twin.endswith("is within noise.")
    good, poor, _ = ours.metrics["models"].values()
    assert poor["gain_intervals"]["map50"][0] < poor["map50"] - good["map50"] < poor["gain_intervals"]["map50"][1] < 0
    assert "takes 20 images" in verdicts(scored(tmp_path / "few", *random_coco(0, images=5)))[0]


def row(image, name, left, score):
    return {"file_name": f"{image}.jpg", "category_name": name, "bbox": [left, 0, 20, 20], "score": score}


@pytest.fixture
def by_hand(tmp_path):
    """Image a: cars at 0, 30 and 60, a bus at 90, a difficult car at 120, a region to ignore from 150. b is empty."""
    rows = [f"{left},0,20,20,1,4,0,0" for left in (0, 30, 60)] + [
        "90,0,20,20,1,9,0,0",
        "120,0,20,20,0,4,0,0",
        "150,0,50,50,0,0,0,0",
    ]
    found = [
        row("a", "car", 0, 0.9),
        row("a", "car", 1, 0.8),
        row("a", "car", 90, 0.7),
        row("a", "car", 120, 0.95),
        row("a", "bus", 160, 0.9),
        row("b", "car", 0, 0.6),
        row("a", "car", 30, 0.3),
    ]
    files = {
        "images/a.jpg": IMAGE,
        "images/b.jpg": IMAGE,
        "annotations/a.txt": "\n".join(rows),
        "annotations/b.txt": "",
    }
    write(tmp_path, {"one.json": found, "two.json": [found[0], row("a", "bus", 90, 0.9)]})
    files_of = {name: tmp_path / f"{name}.json" for name in ("one", "two")}
    unused = {name: "" for name in visdrone.NAMES if name not in ("car", "bus")}
    return weatherviz.evaluate(
        write(tmp_path / "set", files), [], predictions=files_of, mapping=unused, out=tmp_path / "out"
    )


def test_outcomes_by_hand(by_hand):
    assert by_hand.names == ["car", "bus"]
    assert by_hand.outcomes("one", 0, 0.5).matrix().tolist() == [[1, 0, 2], [1, 0, 0], [2, 0, 0]]
    assert pytest.approx(np.array([[2 / 5, 2 / 3, 0.5], [0, 0, 0]])) == by_hand.outcomes("one", 0, 0.3).rates().T
    curves = by_hand.curves(0)["one"]
    np.testing.assert_allclose(curves.rates[:, :, 30].T, by_hand.outcomes("one", 0, 0.3).rates())
    np.testing.assert_allclose(curves.threshold[0, [10, 50, 90]], [0.9, 0.3, np.nan], rtol=1e-6)
    one = by_hand.metrics["models"]["one"]
    assert one["classes"]["car"]["ap50"] == pytest.approx((34 + 33 * 0.4) / 101)
    assert {name for name, gain in one["errors"].items() if gain > 0} == {"class", "duplicate", "background", "miss"}


def test_written_labels_carry_the_ignoring_to_pycocotools(by_hand, tmp_path):
    labels, found = (json.loads((tmp_path / "out" / "coco" / name).read_text()) for name in ("labels.json", "one.json"))
    assert by_hand.metrics["models"]["one"]["map50_95"] == pytest.approx(
        np.nanmean(pycocotools_scores(labels, found)[..., 0])
    )


def test_drill_down_finds_the_images_behind_a_cell(by_hand):
    outcomes = [by_hand.outcomes(model, 0, 0.5) for model in by_hand.titles]
    queries = [Query(), Query(class_id=1), Query(cell=(0, 2, 0)), Query(cell=(0, 1, 0)), Query(cell=(1, 1, 0))]
    assert [rank_images(outcomes, query, by_hand.labels.image, 2) for query in queries] == [
        [0, 1],
        [0],
        [0, 1],
        [0],
        [],
    ]
