"""One network's optimisation: its schedule, its step and the state that a checkpoint must hold."""

import copy
from typing import Any

import torch
from torch import Tensor

from weatherviz import team
from weatherviz.hardware import has_native_bf16
from weatherviz.nets.apconv import APConv
from weatherviz.nets.network import Network
from weatherviz.training.loss import DetectionLoss
from weatherviz.training.muon import Muon
from weatherviz.training.recipes import Recipe
from weatherviz.training.sampler import Batch

AVERAGING_POWER = 17
"""The averaged weights reflect about the last 1/17 of the steps so far, however long the run."""

PADDING_SHARE = 0.5
"""APConv's padding learns for this share of a run. A later jump by a pixel would leave no time to adapt."""


def rate_share(step: int, steps: int, recipe: Recipe) -> float:
    """The share of the full learning rate at a step: a linear rise, a plateau, and a linear fall to 1%."""
    warm_up = min(max(60, 0.015 * steps), steps / 4)
    return min((step + 1) / warm_up, 1, 0.01 + (1 - step / steps) / recipe.decay_share)


def _optimisers(network: Network, recipe: Recipe, dtype: torch.dtype) -> list[torch.optim.Optimizer]:
    learned = [parameter for parameter in network.parameters() if parameter.requires_grad]
    kernels = [parameter for parameter in learned if parameter.ndim == 4]
    rest = [parameter for parameter in learned if parameter.ndim != 4]
    if recipe.optimiser == "sgd":
        groups: list[dict[str, Any]] = [{"params": kernels, "weight_decay": recipe.weight_decay}, {"params": rest}]
        return [torch.optim.SGD(groups, recipe.rate, momentum=0.937, nesterov=True)]
    # Depthwise kernels do not mix channels, and the head's last layers have a meaning per row: neither is a
    # matrix that gains from being orthogonalised.
    outputs = {id(branch[-1].weight) for branches in network.head.one2many.values() for branch in branches}
    matrices = {id(kernel): kernel for kernel in kernels if kernel.shape[1] > 1 and id(kernel) not in outputs}
    groups = [
        {"params": [kernel for kernel in kernels if id(kernel) not in matrices], "weight_decay": recipe.weight_decay},
        {"params": rest, "weight_decay": 0},
    ]
    return [
        Muon(matrices.values(), recipe.rate, recipe.weight_decay, dtype),
        torch.optim.AdamW(groups, recipe.rate, betas=(0.9, 0.99), fused=True),
    ]


class Trainer:
    """Takes `steps` optimiser steps on a network, and keeps a running average of its weights."""

    def __init__(
        self,
        network: Network,
        box_loss: str,
        recipe: Recipe,
        steps: int,
        device: str = "cpu",
        *,
        compiled: bool = False,
    ) -> None:
        self.device = torch.device(device)
        self.dtype = torch.bfloat16 if has_native_bf16(self.device) else torch.float32
        self.network = network.to(self.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.average = copy.deepcopy(self.network).eval()
        self.recipe, self.steps, self.step = recipe, steps, 0
        self._loss = DetectionLoss(self.network, box_loss, recipe).to(self.device)
        self._optimisers = _optimisers(self.network, recipe, self.dtype)
        self._apconvs = [module for module in self.network.modules() if isinstance(module, APConv)]
        self._means, self._tensors = (
            [own for own in part.state_dict().values() if own.is_floating_point()]
            for part in (self.average, self.network)
        )
        self._predict = self._forward
        if compiled:
            torch.backends.cudnn.benchmark = True
            self._predict = torch.compile(self._forward, fullgraph=True, dynamic=False, mode="reduce-overhead")

    @property
    def rate(self) -> float:
        return self.recipe.rate * rate_share(self.step, self.steps, self.recipe)

    def paddings(self) -> list[list[list[int]]]:
        """The current padding of each APConv."""
        return [apconv.paddings() for apconv in self._apconvs]

    def _forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            output = self.network(pixels.permute(0, 3, 1, 2) / 255)
        return output["boxes"], output["scores"]

    def learn(self, batch: Batch) -> Tensor:
        """Take one step, and return the box, class and DFL loss per image. A GPU may still be at work on it."""
        images, targets = (
            torch.as_tensor(own).to(self.device, non_blocking=self.device.type == "cuda") for own in batch
        )
        losses = self._loss(*self._predict(images), targets, (images.shape[2], images.shape[1]))
        losses.sum().backward()
        if self.step >= PADDING_SHARE * self.steps:
            for apconv in self._apconvs:
                apconv.padding_change.grad = None
        losses = losses.detach() / len(images)
        if team.size > 1:
            # With BatchNorm's statistics and the loss's running mean shared too, the replicas stay equal throughout.
            buffers = [own for part in (self.network, self._loss) for own in part.buffers() if own.is_floating_point()]
            team.average([losses, *buffers, *(own.grad for own in self.network.parameters() if own.grad is not None)])
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 10)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self.rate
            optimiser.step()
            optimiser.zero_grad()
        for apconv in self._apconvs:
            apconv.constrain()
        self.step += 1
        torch._foreach_lerp_(self._means, self._tensors, 1 - (1 - 1 / self.step) ** AVERAGING_POWER)
        return losses

    def _stateful(self) -> list[Any]:
        return [self.network, self.average, self._loss, *self._optimisers]

    def state_dict(self) -> dict[str, Any]:
        return {"step": self.step, "parts": [part.state_dict() for part in self._stateful()]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        for part, saved in zip(self._stateful(), state["parts"], strict=True):
            part.load_state_dict(saved)
