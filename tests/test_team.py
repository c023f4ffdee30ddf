"""Commands under torchrun, with two CPU processes."""

import json
import os
import shutil
import subprocess
import sys

import torch

import weatherviz
from weatherviz.inference.weights import Weights

# The real command, after which each process saves its own replica.
TRAIN = """
import os, sys, torch
from weatherviz.cli import main
from weatherviz.training.trainer import Trainer

learn = Trainer.learn
def learn_and_save(trainer, batch):
    losses = learn(trainer, batch)
    torch.save([trainer.network.state_dict(), torch.tensor(batch.images)], f"replica{os.environ['RANK']}.pt")
    return losses
Trainer.learn = learn_and_save
sys.exit(main())
"""


def torchrun(folder, *arguments):
    options = ["--nproc-per-node", "2", "--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        *options,
        "--local-addr",
        "127.0.0.1",
        *map(str, arguments),
    ]
    done = subprocess.run([*command, "--device", "cpu"], cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_training_keeps_the_replicas_equal(street_dataset, tmp_path):
    data = shutil.copytree(street_dataset, tmp_path / "data")
    (data / "data.yaml").write_text((data / "data.yaml").read_text().replace("test:", "train:"))
    (tmp_path / "train.py").write_text(TRAIN)
    printed = torchrun(tmp_path, "train.py", "train", data, "--model=dfa-yolo", "--crops=12", "--batch=2")
    first, second = (torch.load(tmp_path / f"replica{rank}.pt") for rank in (0, 1))
    torch.testing.assert_close(first[0], second[0], atol=0, rtol=0)
    assert not first[1].equal(second[1])
    (record,) = Weights.open(tmp_path / "runs/dfa-yolo/weights.safetensors").training
    assert (record["crops"], record["processes"], printed.count("Wrote")) == (12, 2, 1)


def test_two_processes_score_as_one_does(street_dataset, tmp_path, yolo, monkeypatch):
    alone = weatherviz.evaluate(street_dataset, [yolo]).metrics["slices"]
    swept = weatherviz.sweep(street_dataset, [yolo], kinds=["rain"], severities=[2])["conditions"]
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/openvino").symlink_to(f"{os.environ['WEATHERVIZ_CACHE']}/openvino")
    monkeypatch.setenv("WEATHERVIZ_CACHE", str(tmp_path / "cache"))
    options = [street_dataset, "--model=yolo11", "--out=."]
    torchrun(tmp_path, "-m", "weatherviz", "evaluate", *options)
    torchrun(tmp_path, "-m", "weatherviz", "robustness", *options, "--kind=rain", "--severity=2")
    assert json.loads((tmp_path / "metrics.json").read_text())["slices"] == alone
    assert json.loads((tmp_path / "robustness.json").read_text())["conditions"] == swept
