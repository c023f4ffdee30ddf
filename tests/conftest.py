import os
import sys
from pathlib import Path

import hypothesis
import pytest

import weatherviz
from tests.samples import write_street_dataset
from weatherviz.bench.peers import write_stock_checkpoint
from weatherviz.data.images import read_image
from weatherviz.data.photo import street_photo
from weatherviz.models import MODELS

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["WEATHERVIZ_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def _no_outside_host():
    """Whatever the tests made the app do, it looked up and connected to nothing but this machine."""
    hosts = set()

    def listen(event, args):
        if event in ("socket.getaddrinfo", "socket.gethostbyname"):
            hosts.add(args[0])
        elif event == "socket.connect" and isinstance(args[1], tuple):
            hosts.add(args[1][0])

    sys.addaudithook(listen)
    yield
    assert hosts <= {"127.0.0.1", b"127.0.0.1", "localhost", "::1"}


@pytest.fixture(scope="session")
def street():
    pixels = read_image(street_photo())
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session")
def detectors():
    return {name: weatherviz.load(name) for name in MODELS}


@pytest.fixture(scope="session")
def yolo(detectors):
    return detectors["yolo11"]


@pytest.fixture(scope="session")
def street_dataset(tmp_path_factory, street, yolo):
    return write_street_dataset(tmp_path_factory.mktemp("data") / "streets", street, yolo)


@pytest.fixture(scope="session")
def stock_checkpoint(tmp_path_factory):
    return write_stock_checkpoint(tmp_path_factory.mktemp("outside") / "Ann's yolov5n.pt")


@pytest.fixture(scope="session")
def weather6():
    if not os.environ.get("WEATHERVIZ_DATA"):
        pytest.skip("set WEATHERVIZ_DATA to the weather6 data set")
    return Path(os.environ["WEATHERVIZ_DATA"])
