"""A new environment, set up as a Space's and then as a stranger's. It takes minutes: `make test ARGS="-m install"`."""

import os
import shutil
import subprocess
import venv
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.samples import write_clip
from tests.ui.actions import upload
from weatherviz.bench.page import chromium, serving
from weatherviz.cli import main
from weatherviz.data.photo import street_photo
from weatherviz.space import PROJECT

pytestmark = pytest.mark.install

HEADLESS = {key: value for key, value in os.environ.items() if key not in ("DISPLAY", "WEATHERVIZ_DATA", "PYTHONPATH")}


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """An environment with the Space's requirements alone, beside the Space's files."""
    folder = tmp_path_factory.mktemp("clean")
    assert main(["deploy", "--dry-run", str(folder / "space")]) == 0
    venv.create(folder / "env", with_pip=True)
    subprocess.run([folder / "env/bin/pip", "install", "-qr", folder / "space/requirements.txt"], check=True)
    return folder / "env/bin"


@contextmanager
def visiting(command, cwd, **more):
    environment = HEADLESS | more | {"WEATHERVIZ_CACHE": os.environ["WEATHERVIZ_CACHE"]}
    with serving(command, cwd=cwd, env=environment) as (address, _), chromium() as browser:
        page = browser.new_page()
        page.goto(address)
        yield page


def use(page):
    upload(page, street_photo())
    expect(page.locator("#compare-panels")).to_contain_text("bus.jpg", timeout=60_000)
    for tab, shown in (
        ("Evaluate", "#evaluate-overview td"),
        ("Explain", ".wv-heat"),
        ("Robustness", "#sweep-table td"),
    ):
        page.get_by_role("tab", name=tab).click()
        expect(page.locator(shown).first).to_be_visible(timeout=60_000)


def test_the_space_serves_the_page(scripts):
    with visiting(
        [scripts / "python", "app.py"], scripts.parents[1] / "space", SPACE_ID="ann/fog", CPU_CORES="2"
    ) as page:
        use(page)


def test_an_install_from_git_runs_the_page_and_every_command(scripts, tmp_path, street, street_dataset):
    subprocess.run([scripts / "pip", "install", "-q", f"git+{PROJECT.as_uri()}"], check=True)
    with visiting([scripts / "weatherviz"], tmp_path) as page:
        use(page)
    data = shutil.copytree(street_dataset, tmp_path / "data")
    for kind in ("images", "labels"):
        shutil.copytree(data / kind / "test", data / kind / "train")
    (data / "data.yaml").write_text((data / "data.yaml").read_text() + "\ntrain: images/train\n")
    one, brief = ["--model=yolo11", "--out=."], ["--crops=2", "--batch=2"]
    commands = {
        "clip.compare.mp4": ["detect", street_photo(), write_clip(tmp_path / "clip.mp4", [street]), *one],
        "report.html": ["evaluate", data, *one],
        "bus.explain.jpg": ["explain", street_photo(), *one],
        "robustness.html": ["robustness", data, "--kind=fog", "--severity=2", *one],
        "weights.safetensors": ["train", data, *brief, *one],
        "ablation.html": ["ablate", data, "--study=apconv-layers", "--seeds=1", *brief, "--out=."],
        "space/app.py": ["deploy", "--dry-run=space"],
    }
    for result, arguments in commands.items():
        subprocess.run([scripts / "weatherviz", *arguments], cwd=tmp_path, env=HEADLESS, check=True)
        assert (tmp_path / result).is_file()
