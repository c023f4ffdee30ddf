import csv
import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import weatherviz
from tests.samples import write
from weatherviz.cli import main
from weatherviz.data.reader import read_split
from weatherviz.inference.weights import Weights
from weatherviz.training import recipes, run
from weatherviz.training.draws import Example
from weatherviz.training.recipes import Settings
from weatherviz.training.sampler import Sampler
from weatherviz.training.trainer import Trainer


@pytest.fixture(scope="module")
def squares(tmp_path_factory):
    """Black images, each with one white rectangle, and a white region to ignore."""
    files, rng = {}, np.random.default_rng(0)
    for index in range(6):
        pixels, (x, y) = np.zeros((360, 640, 3), np.uint8), rng.integers(60, 200, 2)
        pixels[y : y + 50, x : x + 70] = pixels[:40, 600:] = 255
        Image.fromarray(pixels).save(image := io.BytesIO(), "PNG")
        files |= {
            f"images/{index}.png": image.getvalue(),
            f"annotations/{index}.txt": f"{x},{y},70,50,1,4,0,0\n600,0,40,40,0,0,0,0",
        }
    return write(tmp_path_factory.mktemp("squares"), files)


@pytest.fixture
def _small_crops(monkeypatch):
    for name, recipe in recipes.RECIPES.items():
        monkeypatch.setitem(recipes.RECIPES, name, replace(recipe, sizes=(64,), final_sizes=(96,)))


@pytest.mark.parametrize(
    ("sampling", "size", "options"),
    [
        ("strips", 256, {}),
        ("whole_objects", 256, {}),
        ("whole_objects", 384, {"packed": True}),
        ("collages", 640, {}),
        ("mosaics", 640, {"single": False}),
    ],
)
def test_boxes_follow_their_pixels(squares, sampling, size, options):
    batch = getattr(Sampler(read_split(squares), 0, {}), sampling)(0, 16, size, **options)
    assert len(batch.targets) > 5
    for image, _, *box in batch.targets:
        x, y, width, height = np.array(box) * len(batch.images[0])
        inside = batch.images[
            int(image), round(y - height / 2) : round(y + height / 2), round(x - width / 2) : round(x + width / 2)
        ]
        assert inside.mean() > 0.85 * inside.max() > 130


@pytest.mark.parametrize("size", [64, 256, 384, 512])
def test_strips_of_whole_objects_fill_the_crop_and_keep_their_shape(squares, size):
    batch = Sampler(read_split(squares), 0, {}).whole_objects(0, 32, size)
    assert batch.images.shape == (32, size, size, 3)
    # One strip in ten lies anywhere, and may cut its object.
    assert np.isclose(batch.targets[:, 4] / batch.targets[:, 5], 70 / 50, rtol=0.01).mean() > 0.85


def test_packed_crops_show_more_objects(squares):
    sampler = Sampler(read_split(squares), 0, {})
    plain, packed = (sampler.whole_objects(0, 16, 512, packed=packed) for packed in (False, True))
    assert packed.images.shape == plain.images.shape
    assert len(packed.targets) > 1.8 * len(plain.targets)


def test_a_region_to_ignore_is_painted_over(squares):
    example = Example.of(read_split(squares).samples[0])
    assert (len(example.xyxy), example.pixels()[10, 620].tolist()) == (1, [114] * 3)


@pytest.mark.usefixtures("_small_crops")
def test_the_loss_falls(squares, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "LOG_EVERY_STEPS", 10)
    run.train(read_split(squares), Settings("yolo11+swawiou", crops=320, batch=8), tmp_path)
    first, *_, last = csv.DictReader((tmp_path / "metrics.csv").read_text().splitlines())
    assert all(float(last[name]) < 0.7 * float(first[name]) for name in ("box_loss", "dfl_loss"))


@pytest.mark.usefixtures("_small_crops")
@pytest.mark.parametrize(("model", "recipe"), [("dfa-yolo", "fast"), ("fgcv-det", "paper"), ("yolo11", "mixed")])
def test_a_killed_run_resumes_to_the_same_weights(squares, tmp_path, monkeypatch, model, recipe):
    split, settings, learn, steps = (
        read_split(squares),
        Settings(model, recipe=recipe, crops=8, batch=2),
        Trainer.learn,
        [],
    )
    whole = run.train(split, settings, tmp_path / "whole")

    def learn_or_die(trainer, batch):
        steps.append(trainer.step)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return learn(trainer, batch)

    monkeypatch.setattr(Trainer, "learn", learn_or_die)
    monkeypatch.setattr(run, "CHECKPOINT_EVERY_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run.train(split, settings, tmp_path / "killed")
    resumed = run.train(split, settings, tmp_path / "killed")
    assert steps == [0, 1, 2, 2, 3]
    if not torch.cuda.is_available():  # A GPU's sums are not bit-exact.
        torch.testing.assert_close(load_file(resumed.path), load_file(whole.path), atol=0, rtol=0)
    with pytest.raises(weatherviz.InputError, match="differs in seed"):
        run.train(split, replace(settings, seed=1), tmp_path / "killed")


@pytest.mark.usefixtures("_small_crops")
def test_a_run_that_diverges_says_so(squares, tmp_path):
    with pytest.raises(weatherviz.InputError, match="diverged"):
        run.train(read_split(squares), Settings("yolo11", crops=8, batch=2, rate=1e30), tmp_path)
    assert not (tmp_path / "weights.safetensors").exists()


@pytest.mark.usefixtures("_small_crops")
def test_finished_weights_need_no_checkpoint_and_are_never_overwritten(squares, tmp_path, monkeypatch):
    split, settings = read_split(squares), Settings("yolo11", crops=2, batch=2)
    weights = run.train(split, settings, tmp_path)
    content = weights.path.read_bytes()
    (tmp_path / "checkpoint.pt").unlink()
    monkeypatch.setattr(Trainer, "learn", None)
    assert run.train(split, settings, tmp_path) == weights
    with pytest.raises(weatherviz.InputError, match="already exists"):
        run.train(split, replace(settings, seed=1), tmp_path)
    assert weights.path.read_bytes() == content


@pytest.mark.usefixtures("_small_crops")
def test_a_foggy_copy_of_the_data_is_another_run(squares, tmp_path):
    settings, foggy = Settings("yolo11", crops=2, batch=2), shutil.copytree(squares, tmp_path / "foggy")
    run.train(read_split(squares), settings, tmp_path / "run")
    Image.open(foggy / "images/0.png").point(lambda value: value // 2 + 100).save(foggy / "images/0.png")
    with pytest.raises(weatherviz.InputError, match="differs in images_digest"):
        run.train(read_split(foggy), settings, tmp_path / "run")


@pytest.mark.usefixtures("_small_crops")
def test_a_run_stored_without_a_hash_of_its_images_is_still_recognised(squares, tmp_path, monkeypatch):
    split, settings = read_split(squares), Settings("yolo11", crops=2, batch=2)
    identity = run.identify(split, settings)
    del identity["images_digest"]
    with monkeypatch.context() as patch:
        patch.setattr(run, "identify", lambda *_: identity)
        weights = run.train(split, settings, tmp_path)
    tensors = load_file(weights.path)
    monkeypatch.setattr(Trainer, "learn", None)
    assert run.train(split, settings, tmp_path) == weights
    weights.path.unlink()
    torch.testing.assert_close(load_file(run.train(split, settings, tmp_path).path), tensors, atol=0, rtol=0)


@pytest.mark.usefixtures("_small_crops")
def test_the_command_fine_tunes_shipped_weights_for_other_classes(squares, tmp_path, street, monkeypatch):
    monkeypatch.setattr("weatherviz.heap.keep_freed_memory", lambda: None)
    options = [
        "--model",
        "yolo11",
        "--weights",
        "yolo11",
        "--crops",
        "2",
        "--batch",
        "2",
        "--rate",
        "1e-6",
        "--out",
        str(tmp_path),
    ]
    assert main(["train", str(squares), *options]) == 0
    start, tuned = Weights.open("yolo11"), Weights.open(tmp_path / "weights.safetensors")
    assert (tuned.names[3], tuned.training[:-1], tuned.training[-1]["crops"]) == ("car", start.training, 2)
    first = "backbone.0.conv.weight"
    torch.testing.assert_close(load_file(tuned.path)[first], load_file(start.path)[first], atol=1e-3, rtol=1e-3)
    assert len(weatherviz.load(tuned.path, backend="torch").detect(street, conf=0)) == 300
