"""What each model is made of. Nothing here imports torch, so the command line starts at once."""

import re
from dataclasses import dataclass
from typing import Any

from weatherviz.errors import InputError

SCALES = {"n": 16, "s": 32}
"""Channels of the first layer; every other width is a multiple of it."""

DOWNSAMPLING_LAYERS = (0, 1, 3, 5, 7)

BOX_LOSSES = ("ciou", "eiou", "siou", "wiou", "shapeiou", "mpdiou", "nwd", "swawiou")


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
    bifpn: bool = False
    p2: bool = False

    def __post_init__(self) -> None:
        if self.scale not in SCALES:
            raise InputError(f"Unknown scale {self.scale!r}; choose from {', '.join(SCALES)}.")
        if self.dsa and self.hd:
            raise InputError("dsa and hd replace the same bottlenecks; choose one.")
        if self.hmfm + self.cwg + (self.bifpn or self.p2) > 1:
            raise InputError("hmfm, cwg, and bifpn or p2 each make another neck; choose one.")
        layers = [*self.fewt_layers, *self.apconv_layers]
        if len(set(layers)) < len(layers) or not set(layers) <= set(DOWNSAMPLING_LAYERS):
            raise InputError(f"fewt and apconv need distinct layers among {DOWNSAMPLING_LAYERS}, not {layers}.")


@dataclass(frozen=True)
class Model:
    """A named choice of parts."""

    title: str
    parts: tuple[str, ...]


_SWITCHES = ("dsa", "hmfm", "hd", "cwg", "bifpn", "p2")
_PLACED = {"fewt": (1,), "apconv": (0, 3, 5, 7)}
PARTS = (*_SWITCHES, *_PLACED, *BOX_LOSSES)

BASELINE = "yolo11"
MODELS = {
    "yolo11": Model("YOLO11", ()),
    "dfa-yolo": Model("DFA-YOLO", ("dsa", "hmfm", "swawiou")),
    "fgcv-det": Model("FGCV-Det", ("fewt", "apconv", "hd", "cwg")),
}


def assemble(name: str, scale: str = "n") -> tuple[Architecture, str]:
    """Architecture and box loss of a model such as ``dfa-yolo``, or of one with added parts: ``yolo11+hmfm``.

    ``fewt@0,1`` and ``apconv@0,3`` choose those parts' layers. The last box loss named counts.
    """
    base, *added = name.split("+")
    if base not in MODELS:
        raise InputError(f"Unknown model {base!r}; choose from {', '.join(MODELS)}.")
    chosen: dict[str, Any] = {}
    box_loss = BOX_LOSSES[0]
    for part in (*MODELS[base].parts, *added):
        if part in BOX_LOSSES:
            box_loss = part
        elif part in _SWITCHES:
            chosen[part] = True
        elif placed := re.fullmatch(rf"({'|'.join(_PLACED)})(?:@(\d(?:,\d)*))?", part):
            layers = sorted(map(int, placed[2].split(","))) if placed[2] else _PLACED[placed[1]]
            chosen[f"{placed[1]}_layers"] = tuple(layers)
        else:
            raise InputError(f"Unknown part {part!r}; choose from {', '.join(PARTS)}.")
    return Architecture(scale, **chosen), box_loss
