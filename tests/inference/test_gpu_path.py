"""The code that a GPU runs: on the CPU everywhere, and against the CPU where there is CUDA."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import weatherviz
from weatherviz.inference.batching import Batcher
from weatherviz.inference.proposals import DenseProposer
from weatherviz.inference.weights import Weights
from weatherviz.models import MODELS

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def test_waiting_images_are_batched_by_shape_and_the_batch_shrinks_when_memory_runs_out():
    sizes, everyone = [], threading.Barrier(12)

    def run(images):
        time.sleep(0.05)
        if len(images) > 3:
            raise torch.OutOfMemoryError
        sizes.append(len(images))
        return np.stack(images).max((1, 2)).tolist()

    def call(index):
        everyone.wait()
        return batcher(np.full((2, 2 + index % 2), index))

    batcher = Batcher(run, 32, torch.OutOfMemoryError)
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(call, range(12))) == list(range(12))
    assert 1 < max(sizes) <= batcher.limit <= 3


def test_one_image_that_does_not_fit_is_an_error():
    def run(_):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        Batcher(run, 32, torch.OutOfMemoryError)(np.zeros(1))


@pytest.mark.parametrize("name", MODELS)
def test_half_precision_stays_close(name, street):
    proposer, pixels = DenseProposer(Weights.open(name).network()), torch.tensor(street[None, :1024:8, :768:8])
    with torch.inference_mode():
        exact, half = proposer(pixels), proposer.half()(pixels)
    torch.testing.assert_close(half[2].sigmoid(), exact[2].sigmoid(), atol=0.01, rtol=0)


@pytest.mark.parametrize(("device", "pixels"), [("cpu", 0.05), pytest.param("cuda", 3, marks=[cuda, pytest.mark.cuda])])
@pytest.mark.parametrize("name", MODELS)
def test_singles_and_batches_give_the_cpu_references_boxes(name, street, device, pixels):
    reference, detector = weatherviz.load(name, "torch", "cpu").at(320), weatherviz.load(name, "torch", device).at(320)
    photos = [street, street[:, ::-1], street[::-1], street[300:900]]
    with ThreadPoolExecutor(4) as pool:
        batched = list(pool.map(lambda photo, many=detector.for_many(): many.detect(photo, 0.02), photos))  # noqa: B008
    for photo, from_batch in zip(photos, batched, strict=True):
        expected = reference.candidates(photo, 0.02).suppress(0.5)
        for found in (from_batch, detector.detect(photo, 0.02)):
            for box in expected.xyxy[expected.confidence > 0.1]:
                assert np.abs(found.xyxy - box).max(1).min() < pixels
            assert len(found) == pytest.approx(len(expected), rel=0 if device == "cpu" else 0.2)


@cuda
@pytest.mark.cuda
def test_heatmaps_on_cuda_match_the_cpus(street):
    maps = [
        weatherviz.load("dfa-yolo", "torch", device).explain(street, (50, 400, 245, 900)) for device in ("cpu", "cuda")
    ]
    np.testing.assert_allclose(*maps, atol=0.05)


@pytest.mark.parametrize(("device", "cause"), [("gpu", "must be auto"), ("cuda:99", "no device cuda:99")])
def test_a_device_that_is_not_there_is_named(device, cause):
    with pytest.raises(weatherviz.InputError, match=cause):
        weatherviz.load("yolo11", device=device)
