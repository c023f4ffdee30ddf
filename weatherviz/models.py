"""What each model is made of. Nothing here imports torch, so the command line starts at once."""

from dataclasses import dataclass
from typing import Literal

from weatherviz.errors import InputError

SCALES = {"n": 16, "s": 32}
"""Channels of the first layer; every other width is a multiple of it."""

DOWNSAMPLING_LAYERS = (0, 1, 3, 5, 7)

BoxLoss = Literal["ciou", "swawiou"]


@dataclass(frozen=True)
class Architecture:
    """YOLO11 with any of the papers' parts switched on. Layer numbers are stock YOLO11's."""

    scale: str = "n"
    dsa: bool = False
    hmfm: bool = False
    hd: bool = False
    fewt_layers: tuple[int, ...] = ()
    apconv_layers: tuple[int, ...] = ()
    cwg: bool = False

    def __post_init__(self) -> None:
        if self.scale not in SCALES:
            raise InputError(f"Unknown scale {self.scale!r}; choose from {', '.join(SCALES)}.")
        if self.dsa and self.hd:
            raise InputError("dsa and hd replace the same bottlenecks; choose one.")
        if self.hmfm and self.cwg:
            raise InputError("hmfm sits in the neck that cwg replaces; choose one.")
        layers = [*self.fewt_layers, *self.apconv_layers]
        if len(set(layers)) < len(layers) or not set(layers) <= set(DOWNSAMPLING_LAYERS):
            raise InputError(f"fewt and apconv need distinct layers among {DOWNSAMPLING_LAYERS}, not {layers}.")


@dataclass(frozen=True)
class Model:
    """A named choice of parts."""

    title: str
    parts: tuple[str, ...]


PARTS = ("dsa", "hmfm", "swawiou", "fewt", "apconv", "hd", "cwg")

MODELS = {
    "yolo11": Model("YOLO11", ()),
    "dfa-yolo": Model("DFA-YOLO", ("dsa", "hmfm", "swawiou")),
    "fgcv-det": Model("FGCV-Det", ("fewt", "apconv", "hd", "cwg")),
}


def assemble(name: str, scale: str = "n") -> tuple[Architecture, BoxLoss]:
    """Architecture and box loss of a model such as ``dfa-yolo``, or of one with added parts: ``yolo11+hmfm``."""
    base, *added = name.split("+")
    if base not in MODELS:
        raise InputError(f"Unknown model {base!r}; choose from {', '.join(MODELS)}.")
    if unknown := [part for part in added if part not in PARTS]:
        raise InputError(f"Unknown part {unknown[0]!r}; choose from {', '.join(PARTS)}.")
    parts = {*MODELS[base].parts, *added}
    architecture = Architecture(
        scale=scale,
        dsa="dsa" in parts,
        hmfm="hmfm" in parts,
        hd="hd" in parts,
        fewt_layers=(1,) if "fewt" in parts else (),
        apconv_layers=(0, 3, 5, 7) if "apconv" in parts else (),
        cwg="cwg" in parts,
    )
    return architecture, "swawiou" if "swawiou" in parts else "ciou"
