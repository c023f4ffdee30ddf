"""A training run from data set to weights file."""

import hashlib
import json
import math
import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from weatherviz import team
from weatherviz.data.dataset import Split
from weatherviz.errors import InputError
from weatherviz.files import digest
from weatherviz.hardware import choose_device
from weatherviz.inference.weights import Weights
from weatherviz.models import Architecture, assemble
from weatherviz.nets.network import Network
from weatherviz.training import feed
from weatherviz.training.draws import Example
from weatherviz.training.folder import RunFolder
from weatherviz.training.recipes import FAST_CROPS, PAPER_EPOCHS, RECIPES, Settings
from weatherviz.training.sampler import Batch, Sampler
from weatherviz.training.trainer import Trainer

LOSSES = ("box_loss", "class_loss", "dfl_loss")
LOG_EVERY_STEPS = 25
CURVE_POINTS = 40
CHECKPOINT_EVERY_SECONDS = 60.0


def identify(split: Split, settings: Settings, start: Weights | None = None) -> dict[str, Any]:
    """All that decides a run's result, with the recipe's own values filled in and the crops in whole steps."""
    crops = settings.crops or (PAPER_EPOCHS * len(split.samples) if settings.recipe == "paper" else FAST_CROPS)
    per_step, rate = settings.batch * team.size, settings.rate or RECIPES[settings.recipe].rate
    return asdict(replace(settings, crops=math.ceil(crops / per_step) * per_step, rate=rate)) | {
        "processes": team.size,
        "data_sha256": fingerprint(split),
        "images_digest": digest(*image_digests(split)),
        "start_sha256": hashlib.sha256(start.path.read_bytes()).hexdigest() if start else None,
    }


def train(
    split: Split,
    settings: Settings,
    out: Path,
    start: Weights | None = None,
    device: str = "auto",
    *,
    compiled: bool = False,
) -> Weights:
    """Train a model into the folder `out`, or go on with the same run if the folder holds its checkpoint."""
    architecture, box_loss = assemble(settings.model, settings.scale)
    identity = identify(split, settings, start)
    folder = RunFolder(out, identity)
    if finished := team.from_leader(folder.finished):
        return finished
    recipe = replace(RECIPES[settings.recipe], rate=identity["rate"])
    steps = identity["crops"] // (settings.batch * team.size)
    sampler = Sampler(split, settings.seed, settings.mix)
    torch.manual_seed(settings.seed)
    network = _first_network(architecture, split.names, start)
    trainer = Trainer(network, box_loss, recipe, steps, choose_device(device), compiled=compiled)
    folder.restore(trainer)
    _run_steps(trainer, feed.batches(sampler, trainer, settings.batch), folder, settings)

    record = identity | {
        "dataset": split.dataset,
        "images": len(split.samples),
        "box_loss": box_loss,
        "device": trainer.device.type,
        "precision": str(trainer.dtype).removeprefix("torch."),
        "minutes": folder.log[-1]["minutes"],
        "curve": _curve(folder.log),
    }
    weights = Weights(folder.weights, architecture, split.names, [*(start.training if start else []), record])
    team.from_leader(lambda: weights.save(trainer.average))
    return weights


def _curve(log: list[dict[str, Any]]) -> dict[str, list[float]]:
    """The log's losses in at most `CURVE_POINTS` means, to travel with the weights."""
    parts = np.array_split([[row[key] for key in ("crops", *LOSSES)] for row in log], min(len(log), CURVE_POINTS))
    return dict(zip(("crops", *LOSSES), np.array([part.mean(0) for part in parts]).T.round(3).tolist(), strict=True))


def fingerprint(split: Split) -> str:
    """A hash of the classes, and of each image's name and labels."""
    hashed = hashlib.sha256(json.dumps(split.names).encode())
    for sample in map(Example.of, split.samples):
        hashed.update(json.dumps([sample.path.name, sample.class_id.tolist()]).encode() + sample.xyxy.tobytes())
    return hashed.hexdigest()


def image_digests(split: Split) -> list[str]:
    """A hash of each image file. A data set and its foggy copy may differ in nothing else."""
    return [digest(sample.path.read_bytes()) for sample in split.samples]


def _first_network(architecture: Architecture, names: tuple[str, ...], start: Weights | None) -> Network:
    network = Network(architecture, len(names))
    if start is None:
        return network
    if start.architecture != architecture:
        raise InputError(f"{start.path} holds another architecture or scale than the model to train.")
    tensors = start.network().state_dict()
    if start.names != names:
        # The class branch means nothing for other classes, or for the same ones in another order.
        tensors |= network.head.cv3.state_dict(prefix="head.cv3.")
    network.load_state_dict(tensors)
    return network


def _run_steps(trainer: Trainer, batches: Iterable[Batch], folder: RunFolder, settings: Settings) -> None:
    saved_at = time.monotonic()
    began = saved_at - (60 * folder.log[-1]["minutes"] if folder.log else 0)
    losses = []
    progress = tqdm(
        batches,
        settings.model,
        trainer.steps,
        initial=trainer.step,
        unit="step",
        mininterval=1,
        disable=not team.leads(),
    )
    for batch in progress:
        rate = trainer.rate
        losses.append(trainer.learn(batch))
        finished = trainer.step == trainer.steps
        if finished or trainer.step % LOG_EVERY_STEPS == 0:
            means = [round(mean, 4) for mean in torch.stack(losses).mean(0).tolist()]
            if not np.isfinite(means).all():
                raise InputError(f"Training diverged by step {trainer.step}; start again with a lower --rate.")
            losses.clear()
            named = dict(zip(LOSSES, means, strict=True))
            row = {
                "step": trainer.step,
                "crops": trainer.step * settings.batch * team.size,
                "minutes": round((time.monotonic() - began) / 60, 2),
                "rate": round(rate, 6),
                **named,
            }
            folder.record(row | ({"paddings": json.dumps(trainer.paddings())} if trainer.paddings() else {}))
            progress.set_postfix(named, refresh=False)
        if finished or time.monotonic() - saved_at > CHECKPOINT_EVERY_SECONDS:
            folder.save(trainer)
            saved_at = time.monotonic()
