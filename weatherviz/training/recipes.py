"""The two training recipes, and the settings that define a run."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    """How crops are cut and weights are updated. Shares are fractions of the run."""

    sampling: Literal["strips", "mosaic"]
    size: int
    final_size: int
    final_share: float
    optimiser: Literal["muon", "sgd"]
    rate: float
    weight_decay: float
    decay_share: float


RECIPES = {
    "fast": Recipe(
        sampling="strips",
        size=256,
        final_size=384,
        final_share=0.15,
        optimiser="muon",
        rate=0.01,
        weight_decay=0.05,
        decay_share=0.7,
    ),
    "paper": Recipe(
        sampling="mosaic",
        size=640,
        final_size=640,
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
