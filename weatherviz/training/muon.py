"""Muon for convolution kernels. torch's own takes only matrices and needs bf16, which many CPUs emulate slowly."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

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
                if not self.state[kernel]:
                    self.state[kernel]["momentum"] = torch.zeros_like(kernel)
            torch._foreach_mul_(group["params"], 1 - group["lr"] * group["weight_decay"])
            for kernels in by_shape.values():
                self._update(kernels, group["lr"])

    def _update(self, kernels: list[Tensor], rate: float) -> None:
        """Kernels of one shape go together, since a GPU would wait for Python between single ones."""
        grads: list[Any] = [kernel.grad for kernel in kernels]
        momenta = [self.state[kernel]["momentum"] for kernel in kernels]
        torch._foreach_mul_(momenta, MOMENTUM)
        torch._foreach_add_(momenta, grads)
        torch._foreach_add_(grads, momenta, alpha=MOMENTUM)
        # Channels last, as the kernels lie in memory. The order of a matrix's columns makes no difference.
        directions = torch.stack([grad.permute(0, 2, 3, 1) for grad in grads])
        matrices = orthogonalise(directions.flatten(2).to(self.dtype))
        updates = directions.copy_(matrices.reshape(directions.shape)).permute(0, 1, 4, 2, 3)
        torch._foreach_sub_(kernels, updates.unbind(), alpha=rate * 0.2 * max(matrices.shape[1:]) ** 0.5)
