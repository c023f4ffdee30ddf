"""A run's batches, cut ahead of time so that a GPU does not wait for them."""

import shutil
import sys
from collections.abc import Iterable

import torch
from torch.utils.data import DataLoader, Dataset

from weatherviz import team
from weatherviz.training.sampler import SMALL_CROP, Batch, Sampler
from weatherviz.training.trainer import Trainer
from weatherviz.work import ahead

MAX_WORKERS = 8
SHARED_MEMORY_BYTES = 2 * 2**30
"""Processes hand their batches over through shared memory, of which a container may have very little."""


class _Steps(Dataset[Batch]):
    def __init__(self, sampler: Sampler, trainer: Trainer, batch: int) -> None:
        self._sampler, self._recipe, self._steps, self._batch = sampler, trainer.recipe, trainer.steps, batch

    def __getitem__(self, step: int) -> Batch:
        sampler, recipe = self._sampler, self._recipe
        count, size = recipe.shape(step, self._steps, self._batch)
        draw = step * team.size + team.rank
        if recipe.sampling == "mosaic":
            return sampler.mosaics(draw, count, size, single=recipe.is_final(step, self._steps))
        if recipe.sampling == "collage":
            return sampler.collages(draw, count, size)
        if recipe.sampling == "objects" or (recipe.sampling == "mixed" and size > SMALL_CROP):
            return sampler.whole_objects(draw, count, size, packed=recipe.sampling == "mixed")
        return sampler.strips(draw, count, size, fill=recipe.sampling == "filled strips")


def batches(sampler: Sampler, trainer: Trainer, batch: int) -> Iterable[Batch]:
    """The batches of the remaining steps. Threads cannot keep up with a large GPU, so it gets forked processes."""
    steps, remaining = _Steps(sampler, trainer, batch), range(trainer.step, trainer.steps)
    workers = min(torch.get_num_threads(), MAX_WORKERS)
    if trainer.device.type != "cuda" or not _can_fork():
        return ahead(steps.__getitem__, remaining, workers)
    sampler.decode_all(workers)
    return DataLoader(
        steps, batch_size=None, sampler=remaining, num_workers=workers, pin_memory=True, multiprocessing_context="fork"
    )


def _can_fork() -> bool:
    return sys.platform == "linux" and shutil.disk_usage("/dev/shm").free >= SHARED_MEMORY_BYTES
