"""The wheel and the Space, run from other folders. `test_clean_install.py` does so in a new environment."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import create_autospec

import huggingface_hub
import pytest
import yaml

from weatherviz.cli import main
from weatherviz.data.photo import street_photo
from weatherviz.space import PROJECT, space_files


def run(*arguments, cwd, **environment):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_carries_all_that_detect_and_deploy_need(tmp_path, yolo):
    source = shutil.copytree(
        PROJECT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info")
    )
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--target", tmp_path / "site"]
    run("-m", "pip", "install", *options, source, cwd=tmp_path)
    shutil.rmtree(source)
    installed = {"cwd": tmp_path, "PYTHONPATH": str(tmp_path / "site")}
    assert run("-c", "import weatherviz; print(weatherviz.__file__)", **installed).startswith(str(tmp_path))
    run("-m", "weatherviz", "detect", street_photo(), "--model=yolo11", "--conf=0.1", "--out=found", **installed)
    assert len(json.loads((tmp_path / "found/detections.json").read_text())) == len(yolo.detect(street_photo(), 0.1))
    run("-m", "weatherviz", "deploy", "--dry-run=space", **installed)
    written = {
        own.relative_to(tmp_path / "space").as_posix() for own in (tmp_path / "space").rglob("*") if own.is_file()
    }
    assert written == set(space_files())


def test_the_spaces_settings_follow_the_hubs_rules():
    files = space_files()
    settings = yaml.safe_load(files["README.md"].decode().split("---\n")[1])
    assert (settings["sdk"], settings["python_version"], settings["app_file"] in files) == ("gradio", "3.12", True)
    assert len(settings["short_description"]) <= 60
    assert b"torch==" not in files["requirements.txt"]
    assert {Path(name).parts[0] for name in files if "/" in name} == {"weatherviz", "weights"}


@pytest.fixture
def hub(monkeypatch):
    api = create_autospec(huggingface_hub.HfApi)
    monkeypatch.setattr(huggingface_hub, "HfApi", api)
    monkeypatch.setattr(huggingface_hub, "get_token", lambda: "token")
    return api.return_value


def test_deploy_makes_one_commit_to_a_private_space_and_deletes_only_its_own_files(hub):
    hub.list_repo_files.return_value = ["app.py", "weatherviz/__init__.py", "weatherviz/gone.py", "notes.txt"]
    assert main(["deploy", "ann/fog"]) == 0
    assert hub.create_repo.call_args.kwargs["private"] is True
    (((space, changes), _),) = hub.create_commit.call_args_list
    assert (space, [own.path_in_repo for own in changes]) == ("ann/fog", [*space_files(), "weatherviz/gone.py"])


def test_deploy_overwrites_neither_another_app_nor_a_folder(hub, tmp_path):
    hub.list_repo_files.return_value = ["app.py"]
    (tmp_path / "app.py").write_text("mine")
    assert [main(["deploy", "ann/other"]), main(["deploy", "--dry-run", str(tmp_path)])] == [1, 1]
    assert (hub.create_commit.called, (tmp_path / "app.py").read_text()) == (False, "mine")
