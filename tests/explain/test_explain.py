import copy
import gc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import pytorch_grad_cam
import torch
from PIL import Image
from pytorch_grad_cam.utils.svd_on_activations import get_2d_projection_with_sign_correction

import weatherviz
from weatherviz.explain.blocks import sample_points
from weatherviz.explain.forward import ForwardPass
from weatherviz.explain.methods import first_component
from weatherviz.inference.letterbox import Letterbox
from weatherviz.inference.proposals import to_input
from weatherviz.models import MODELS
from weatherviz.nets.dsa import sample_strips
from weatherviz.options import DEPTHS, METHODS


def hottest(values):
    return np.array(np.unravel_index(values.argmax(), values.shape)[::-1])


@pytest.fixture(scope="module")
def wide(street):
    return street[350:800]


@pytest.fixture(scope="module")
def box(yolo, wide):
    return yolo.detect(wide, 0.01).xyxy[0]


@pytest.mark.parametrize("name", MODELS)
def test_the_default_map_tells_two_like_objects_apart(detectors, street, name):
    twins = np.hstack([street[380:920, :400]] * 2)
    first = next(xyxy for xyxy in detectors[name].detect(twins, 0.01).xyxy if xyxy[2] < 400)
    for shift in (0, 400):
        xyxy = first + np.array([shift, 0, shift, 0])
        values = detectors[name].explain(twins, xyxy)
        assert (values.shape, values.dtype, values.min(), values.max()) == ((540, 800), np.float32, 0, 1)
        assert (hottest(values) >= xyxy[:2] - 12).all()
        assert (hottest(values) <= xyxy[2:] + 12).all()


@pytest.mark.parametrize("depth", DEPTHS)
def test_each_method_gives_a_map_of_its_own(yolo, wide, box, depth):
    maps = [yolo.explain(wide, box, method, depth) for method in METHODS.values()]
    assert all(0 <= own.min() <= own.max() <= 1 for own in maps)
    assert len({own.tobytes() for own in maps}) == len(METHODS)


@pytest.mark.parametrize("method", ["GradCAM", "GradCAMPlusPlus", "HiResCAM", "LayerCAM"])
def test_maps_equal_a_plain_call_of_the_grad_cam_package(yolo, wide, box, method):
    ours = yolo.explainer.explain(wide, box, method, "head").values
    letterbox, network = Letterbox(wide.shape[1::-1]), yolo.weights.network()
    anchor, _ = yolo.explainer._latest.best_for(box, list(range(6)))
    branch = torch.nn.Sequential(torch.nn.Identity(), network.head.cv3[anchor.level])
    features = network.features(to_input(torch.from_numpy(letterbox.apply(wide)[None])))[anchor.level]
    with getattr(pytorch_grad_cam, method)(branch, [branch[0]]) as cam:
        plain = cam(features.detach().requires_grad_(), [lambda scores: scores[anchor.class_id].flatten()[anchor.cell]])
    expected = letterbox.crop(plain[0])
    ours, expected = ((own - own.min()) / (np.ptp(own) + 1e-9) for own in (ours, expected))
    np.testing.assert_allclose(ours, expected, atol=0.02)


def test_eigencam_equals_the_packages():
    activations = np.random.default_rng(0).gamma(1, size=(1, 8, 6, 9)).astype(np.float32)
    np.testing.assert_allclose(
        first_component(activations[0]), get_2d_projection_with_sign_correction(activations)[0], atol=1e-3
    )


def test_maps_line_up_on_an_exif_rotated_photo(yolo, wide, box, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(wide)).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(yolo.explain(tmp_path / "turned.png", box), yolo.explain(wide, box))


def test_the_whole_image_map_is_for_what_detect_finds(yolo, wide):
    reference = weatherviz.load("yolo11", backend="torch").detect(wide, 0.05)
    assert yolo.explainer.explain(wide, conf=0.05).targets == pytest.approx(len(reference), abs=1)
    assert yolo.explainer.explain(wide, conf=0.05, method="hirescam").values.max() == 1


def test_nothing_to_explain_gives_an_empty_map_and_a_miss_its_best_candidate(yolo):
    blank = np.full((360, 640, 3), 114, np.uint8)
    assert not yolo.explain(blank).any()
    candidate = yolo.explainer.explain(blank, (10, 10, 50, 40), label="Van").candidate
    assert (candidate.label, candidate.confidence < 0.05) == ("car", True)


def test_random_weights_give_another_map(yolo, wide, box):
    scrambled = copy.copy(yolo.explainer)
    scrambled.proposer, scrambled._latest = copy.deepcopy(scrambled.proposer), None
    torch.manual_seed(0)
    for parameter in scrambled.proposer.network.backbone.parameters():
        parameter.copy_(torch.randn_like(parameter) * parameter.std())
    maps = [own.explain(wide, box, "hirescam", "backbone").values.ravel() for own in (yolo.explainer, scrambled)]
    assert not maps[1].any() or np.corrcoef(maps)[0, 1] < 0.6


def test_a_stock_checkpoint_gives_the_same_maps(stock_checkpoint, yolo, wide, box):
    outside = weatherviz.load(stock_checkpoint, backend="torch")
    for depth in DEPTHS:
        with torch.inference_mode():
            np.testing.assert_allclose(
                outside.explain(wide, box, depth=depth), yolo.explain(wide, box, depth=depth), atol=0.01
            )


def test_200_mixed_calls_across_threads_leave_nothing_behind(yolo, wide, box):
    photos = [wide, cv2.flip(wide, 1)]
    expected = [(yolo.explain(photo, box), yolo.detect(photo, 0.01).xyxy) for photo in photos]

    def call(number):
        photo, (values, xyxy) = photos[number // 10 % 2], expected[number // 10 % 2]
        np.testing.assert_array_equal(
            *((yolo.explain(photo, box), values) if number % 4 else (yolo.detect(photo, 0.01).xyxy, xyxy))
        )

    def alive():
        gc.collect()
        return [sum(type(own) is kind for own in gc.get_objects()) for kind in (torch.Tensor, ForwardPass)]

    before = alive()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, range(200)))
    assert alive() == before
    assert not any(own._forward_hooks or own._forward_pre_hooks for own in yolo.explainer.proposer.modules())


@pytest.mark.parametrize(
    "wrong",
    [
        {"box": (9, 9, 1, 1)},
        {"box": (1, 2, 3)},
        {"box": (900, 0, 999, 9)},
        {"method": "x"},
        {"depth": "x"},
        {"label": "x"},
    ],
)
def test_wrong_arguments_are_refused(yolo, wide, wrong):
    with pytest.raises(weatherviz.InputError):
        yolo.explain(wide, **wrong)


def test_drawn_points_are_where_dsa_samples():
    along_x, along_y = np.random.default_rng(0).uniform(-2, 2, (2, 7, 20, 20))
    # Sampling a map of coordinates sums the coordinates of the points.
    coordinates = torch.from_numpy(np.dstack(np.meshgrid(np.arange(20.0), np.arange(20.0)))[None])
    rows = sample_strips(coordinates, torch.from_numpy(along_x).permute(1, 2, 0)[None])
    gathered = sample_strips(rows, torch.from_numpy(along_y).permute(1, 2, 0)[None], vertical=True)
    np.testing.assert_allclose(sample_points(along_x, along_y, 9, 11).sum(0), gathered[0, 9, 11], rtol=1e-5)


def test_each_model_shows_its_own_blocks(detectors, wide, box):
    insides = [own.explainer.inside(wide, box) for own in detectors.values()]
    counts = [tuple(map(len, (own.samplings, own.attentions, own.bands, own.links))) for own in insides]
    assert counts == [(0, 0, 0, 0), (6, 3, 0, 0), (0, 0, 4, 18)]
    assert sum(insides[1].attentions[0].scale_weights) == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(insides[1].samplings[0].regular.mean(0), box.reshape(2, 2).mean(0), atol=3)
