"""The processes that `torchrun` started for one command. Anywhere else, a process is a team of one."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor


rank, size = 0, 1


def leads() -> bool:
    """Only the leader writes files and shows progress."""
    return rank == 0


@contextmanager
def joining(device: str) -> Iterator[None]:
    """Work with the other processes inside this block.

    Only commands join. A call to the library from one rank of a user's own job must not wait for the rest.
    """
    global rank, size
    if "LOCAL_RANK" not in os.environ or int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    import torch
    import ultralytics.utils  # noqa: F401  # Once there is a group, this import waits for every process to do it.
    from torch import distributed

    gpu = device in ("auto", "cuda") and torch.cuda.is_available()
    if gpu:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("cpu:gloo,cuda:nccl" if gpu else "gloo")
    rank, size = distributed.get_rank(), distributed.get_world_size()
    try:
        with nullcontext() if leads() else redirect_stdout(None):
            yield
    finally:
        distributed.destroy_process_group()
        rank, size = 0, 1


def gather[Value](own: Value) -> list[Value]:
    """Each process's value, by rank."""
    if size == 1:
        return [own]
    from torch import distributed

    values: list[Any] = [None] * size
    distributed.all_gather_object(values, own)
    return values


def from_leader[Value](make: Callable[[], Value]) -> Value:
    """What `make` returns in the leader, which alone calls it."""
    return gather(make() if leads() else None)[0]  # type: ignore[return-value]


def average(tensors: Sequence["Tensor"]) -> None:
    """Replace each tensor by its mean over the processes."""
    import torch

    flat = torch.cat([tensor.flatten() for tensor in tensors])
    torch.distributed.all_reduce(flat)
    for tensor, mean in zip(tensors, (flat / size).split([tensor.numel() for tensor in tensors]), strict=True):
        tensor.copy_(mean.view(tensor.shape))
