"""A run's folder: the checkpoint, the metrics log and the finished weights."""

import csv
import pickle
from pathlib import Path
from typing import Any

import torch

from weatherviz import team
from weatherviz.errors import InputError
from weatherviz.files import replacing
from weatherviz.inference.weights import Weights
from weatherviz.training.trainer import Trainer

CHECKPOINT_VERSION = 1
WEIGHTS_FILE = "weights.safetensors"


def differences(saved: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """The keys of `now` that had another value. A file is not judged by a key that its version did not store."""
    return [key for key, value in now.items() if saved.get(key, value) != value]


class RunFolder:
    """Saves and restores one run. `identity` tells it from any other run, whose files must not be overwritten."""

    def __init__(self, path: Path, identity: dict[str, Any]) -> None:
        self.checkpoint = path / "checkpoint.pt"
        self.metrics = path / "metrics.csv"
        self.weights = path / WEIGHTS_FILE
        self.log: list[dict[str, Any]] = []
        self._identity = identity

    def finished(self) -> Weights | None:
        """The weights, if this very run made them. They need no checkpoint beside them."""
        if not self.weights.exists():
            return None
        weights = Weights.open(self.weights)
        return weights if weights.training and not differences(weights.training[-1], self._identity) else None

    def restore(self, trainer: Trainer) -> None:
        """Put the trainer and the log where the last checkpoint left them, if there is one."""
        if saved := team.from_leader(self._read):
            trainer.load_state_dict(saved["trainer"])
            self.log = saved["log"]

    def _read(self) -> dict[str, Any] | None:
        if not self.checkpoint.exists():
            if self.weights.exists():
                raise InputError(f"{self.weights} already exists; choose another --out.")
            return None
        try:
            saved = torch.load(self.checkpoint, map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise InputError(f"{self.checkpoint} is damaged; delete it to start again.") from error
        if saved.get("format_version") != CHECKPOINT_VERSION:
            raise InputError(f"{self.checkpoint} is not a checkpoint that this version of weatherviz can resume.")
        if changed := differences(saved["identity"], self._identity):
            raise InputError(
                f"{self.checkpoint.parent} holds a run that differs in {', '.join(changed)}. "
                "Repeat its command to resume it, or choose another --out."
            )
        return saved

    def save(self, trainer: Trainer) -> None:
        if not team.leads():
            return
        state = {
            "format_version": CHECKPOINT_VERSION,
            "identity": self._identity,
            "trainer": trainer.state_dict(),
            "log": self.log,
        }
        with replacing(self.checkpoint) as scratch, scratch.open("wb") as file:
            torch.save(state, file)

    def record(self, row: dict[str, Any]) -> None:
        """Add a row to the log. The file is written whole, which drops rows that a killed run had not checkpointed."""
        self.log.append(row)
        if not team.leads():
            return
        with replacing(self.metrics) as scratch, scratch.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(row))
            writer.writeheader()
            writer.writerows(self.log)
