"""The training recipes, and the settings that define a run."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    """How crops are cut and weights are updated. Shares are fractions of the run.

    Steps take the `sizes` in turn, and the `final_sizes` for the last `final_share`. With `even_steps`, a step of
    larger crops has fewer of them, so that it holds as many pixels as one of the first size.

    Objects larger than a square of `large_side` pixels are taught to the coarsest head alone, and count by their size.
    """

    sampling: Literal["strips", "filled strips", "objects", "mixed", "collage", "mosaic"]
    sizes: tuple[int, ...]
    final_sizes: tuple[int, ...]
    final_share: float
    optimiser: Literal["muon", "sgd"]
    rate: float
    weight_decay: float
    decay_share: float
    even_steps: bool = False
    class_gain: float = 0.5
    large_side: float = math.inf

    def shape(self, step: int, steps: int, batch: int) -> tuple[int, int]:
        """The number of crops at a step, and their size."""
        sizes = self.final_sizes if self.is_final(step, steps) else self.sizes
        size = sizes[step % len(sizes)]
        return max(round(batch * (self.sizes[0] / size) ** 2), 1) if self.even_steps else batch, size

    def is_final(self, step: int, steps: int) -> bool:
        return step >= (1 - self.final_share) * steps


_WIDE = Recipe(
    sampling="filled strips",
    sizes=(256, 384, 256, 512),
    final_sizes=(384, 512),
    final_share=0.2,
    optimiser="muon",
    rate=0.006,
    weight_decay=0.05,
    decay_share=0.7,
    even_steps=True,
)
_OBJECTS = replace(_WIDE, sampling="objects", class_gain=1.5, large_side=112)
RECIPES = {
    "fast": Recipe(
        sampling="strips",
        sizes=(256,),
        final_sizes=(384,),
        final_share=0.15,
        optimiser="muon",
        rate=0.01,
        weight_decay=0.05,
        decay_share=0.7,
    ),
    "wide": _WIDE,
    "objects": _OBJECTS,
    "mixed": replace(_OBJECTS, sampling="mixed", class_gain=1),
    "full": Recipe(
        sampling="collage",
        sizes=(640,),
        final_sizes=(640,),
        final_share=0,
        optimiser="muon",
        rate=0.005,
        weight_decay=0.1,
        decay_share=0.7,
        class_gain=1,
        large_side=128,
    ),
    "paper": Recipe(
        sampling="mosaic",
        sizes=(640,),
        final_sizes=(640,),
        final_share=0.05,
        optimiser="sgd",
        rate=0.01,
        weight_decay=0.0005,
        decay_share=1.0,
    ),
}
FAST_CROPS = 30_000
PAPER_EPOCHS = 200


@dataclass(frozen=True)
class Settings:
    """All that decides a run's result, apart from the data. `None` stands for the recipe's own value."""

    model: str
    scale: str = "n"
    recipe: str = "fast"
    crops: int | None = None
    batch: int = 16
    rate: float | None = None
    seed: int = 0
    mix: dict[str, float] = field(default_factory=dict)
