import io
import zipfile

import httpx
import numpy as np
import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image

import weatherviz
from weatherviz.data.photo import street_photo

PHOTO = handle_file(street_photo())


def test_three_endpoints_are_public_and_documented(address):
    endpoints = httpx.get(f"{address}gradio_api/info").json()["named_endpoints"]
    assert list(endpoints) == ["/detect", "/explain", "/degrade"]
    assert all(own["description"] for own in endpoints.values())


def test_the_endpoints_give_what_python_gives(client, detectors, street):
    detector = detectors["dfa-yolo"]
    found, records = detector.detect(street, 0.1), client.predict(PHOTO, "dfa-yolo", 0.1, api_name="/detect")
    assert [list(own) for own in records] == [["label", "confidence", "xyxy"]] * len(found)
    np.testing.assert_allclose([own["xyxy"] for own in records], found.xyxy, atol=0.01)
    heat = Image.open(client.predict(PHOTO, "dfa-yolo", records[0]["xyxy"], api_name="/explain"))
    np.testing.assert_allclose(heat, 255 * detector.explain(street, found.xyxy[0]), atol=1)
    assert Image.open(client.predict(PHOTO, api_name="/explain")).size == (810, 1080)
    snow = Image.open(client.predict(PHOTO, "snow", 3, 7, api_name="/degrade"))
    np.testing.assert_array_equal(snow, weatherviz.degrade(street, "snow", 3, 7))


@pytest.mark.parametrize(
    ("endpoint", "arguments", "cause"),
    [
        ("/detect", [PHOTO, "../weights/yolo11.safetensors", 0.2], "not in the list"),
        ("/detect", [PHOTO, "yolo11", 7], "maximum"),
        ("/detect", [None], "Send a photo"),
        ("/explain", [PHOTO, "yolo11", [5, 5]], "box must be"),
        ("/explain", [PHOTO, "yolo11", {"left": 5}], "box must be"),
        ("/degrade", [PHOTO, "hail"], "not in the list"),
    ],
)
def test_a_wrong_argument_is_named(client, endpoint, arguments, cause):
    with pytest.raises(AppError, match=cause):
        client.predict(*arguments, api_name=endpoint)


def test_the_page_offers_its_source(address):
    names = zipfile.ZipFile(io.BytesIO(httpx.get(f"{address}source.zip").content)).namelist()
    assert {"weatherviz/app.py", "weatherviz/LICENSE", "weatherviz/weatherviz/ui/page.py"} <= set(names)
