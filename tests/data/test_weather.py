from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weatherviz import InputError, combine, degrade
from weatherviz.data.images import shrink
from weatherviz.data.weather import KINDS


def change(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("kind", KINDS)
def test_the_change_starts_from_nothing_and_grows(street, kind):
    pixels = shrink(street, 640)
    changes = [change(degrade(pixels, kind, severity), pixels) for severity in (0, 0.02, 0.5, 1, 2, 3, 4, 5)]
    assert changes[0] == 0
    assert changes[1] < 2
    assert all(low < high for low, high in pairwise(changes[1:]))
    assert not np.shares_memory(degrade(pixels, kind, 0), pixels)


@pytest.mark.parametrize("kind", KINDS)
def test_any_resolution_looks_alike(street, kind):
    small = shrink(street, 640)
    large = degrade(cv2.resize(small, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST), kind, 3)
    expected = degrade(small, kind, 3)
    assert change(cv2.resize(large, small.shape[1::-1], interpolation=cv2.INTER_AREA), expected) < 0.15 * change(
        expected, small
    )


@given(st.sampled_from(KINDS), st.floats(0, 5), st.integers(1, 70), st.integers(1, 70), st.integers(0, 99))
def test_the_seed_fixes_the_result_at_any_shape(kind, severity, height, width, seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    original, result = pixels.copy(), degrade(pixels, kind, severity, seed)
    assert (result.shape, result.dtype) == (pixels.shape, np.uint8)
    assert np.array_equal(result, degrade(pixels, kind, severity, seed))
    assert np.array_equal(pixels, original)


def test_fog_thickens_with_distance_except_from_above():
    grey = np.full((90, 160, 3), 60, np.uint8)
    road, aerial = degrade(grey, "fog", 2), degrade(grey, "fog", 2, aerial=True)
    assert road[:20].mean() > road[-20:].mean() + 15
    assert abs(aerial[:20].mean() - aerial[-20:].mean()) < 5
    assert not np.array_equal(road, degrade(grey, "fog", 2, seed=1))


def test_dark_cuts_linear_light_and_adds_noise():
    dark = degrade(np.full((360, 640, 3), 200, np.uint8), "dark", 2.5)
    assert ((dark / 255) ** 2.2).mean() == pytest.approx((200 / 255) ** 2.2 / 8, rel=0.02)
    assert dark.std() > 1


def test_kinds_combine_in_physical_order(street):
    assert np.array_equal(combine(street, {"dark": 3, "fog": 2}), degrade(degrade(street, "fog", 2), "dark", 3))


@pytest.mark.parametrize(("kind", "severity"), [("hail", 1), ("fog", -1), ("fog", 5.1), ("fog", float("nan"))])
def test_unknown_weather_is_refused(street, kind, severity):
    with pytest.raises(InputError):
        degrade(street, kind, severity)
