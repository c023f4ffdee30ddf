"""Muon for convolution kernels. torch's own takes only matrices and needs bf16, which many CPUs emulate slowly."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95


def orthogonalise(matrices: Tensor) -> Tensor:
    """Move the singular values of (B, M, N) matrices close to 1, by five Newton-Schulz steps."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised per kernel and scaled to the size of an AdamW update."""

    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for kernel in group["params"]:
                by_shape[kernel.shape].append(kernel)
            for kernels in by_shape.values():
                directions = torch.stack([self._direction(kernel).flatten(1) for kernel in kernels])
                rate = group["lr"] * 0.2 * max(directions.shape[1:]) ** 0.5
                for kernel, update in zip(kernels, orthogonalise(directions.to(self.dtype)), strict=True):
                    kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.reshape(kernel.shape), alpha=rate)

    def _direction(self, kernel: Tensor) -> Tensor:
        assert kernel.grad is not None
        if not self.state[kernel]:
            self.state[kernel]["momentum"] = torch.zeros_like(kernel)
        momentum = self.state[kernel]["momentum"].mul_(MOMENTUM).add_(kernel.grad)
        return kernel.grad.add(momentum, alpha=MOMENTUM)
