"""The papers' ablation studies: which models each compares, and the mAP50 that the paper reports for each."""

from typing import NamedTuple

from weatherviz.models import BASELINE

FILE = "ablation.json"
FORMAT = "weatherviz-ablation"
FORMAT_VERSION = 1
RESAMPLED = "resampled_map50"


class Row(NamedTuple):
    label: str
    model: str
    paper_map50: float


class Study(NamedTuple):
    """Gains count from the first row."""

    title: str
    source: str
    rows: tuple[Row, ...]


def _layers(part: str, base: str, scores: dict[str, float]) -> list[Row]:
    return [Row(f"at layer {layers}", f"{base}+{part}@{layers}", score) for layers, score in scores.items()]


_LOSSES = {"CIoU": 74.3, "EIoU": 74.0, "SIoU": 73.8, "WIoU": 74.9, "Shape-IoU": 74.2, "MPDIoU": 75.2, "NWD": 73.9}
_FEWT = {"0": 42.5, "1": 43.4, "0,1": 42.5, "3,5,7": 42.5, "1,3,5,7": 43.1, "0,1,3,5,7": 42.9}
_APCONV = {"0": 43.9, "0,3": 43.9, "0,3,5": 43.7, "0,3,5,7": 44.5}

STUDIES = {
    "dfa-parts": Study(
        "DFA-YOLO's parts",
        "DFA-YOLO's Table 2, on RTTS",
        (
            Row("YOLO11", BASELINE, 72.3),
            Row("+ DSA", "yolo11+dsa", 73.1),
            Row("+ HMFM", "yolo11+hmfm", 73.8),
            Row("+ SWAWIoU", "yolo11+swawiou", 73.5),
            Row("+ DSA, HMFM", "yolo11+dsa+hmfm", 74.3),
            Row("DFA-YOLO", "dfa-yolo", 75.7),
        ),
    ),
    "fgcv-parts": Study(
        "FGCV-Det's parts",
        "FGCV-Det's Table 6, on CWHVD",
        (
            Row("YOLO11", BASELINE, 41.6),
            Row("+ HD", "yolo11+hd", 42.8),
            Row("+ HD, FEWT", "yolo11+hd+fewt", 43.4),
            Row("+ HD, FEWT, APConv", "yolo11+hd+fewt+apconv", 44.5),
            Row("FGCV-Det", "fgcv-det", 51.7),
        ),
    ),
    "dfa-losses": Study(
        "DFA-YOLO's box loss",
        "DFA-YOLO's Table 4, on RTTS",
        (
            *(Row(name, f"dfa-yolo+{name.lower().replace('-', '')}", score) for name, score in _LOSSES.items()),
            Row("SWAWIoU", "dfa-yolo", 75.7),
        ),
    ),
    "fewt-layers": Study(
        "Where FEWT goes",
        "FGCV-Det's Table 3, on CWHVD",
        (Row("HD alone", "yolo11+hd", 42.8), *_layers("fewt", "yolo11+hd", _FEWT)),
    ),
    "apconv-layers": Study(
        "Where APConv goes",
        "FGCV-Det's Table 4, on CWHVD",
        (Row("HD and FEWT alone", "yolo11+hd+fewt", 43.4), *_layers("apconv", "yolo11+hd+fewt", _APCONV)),
    ),
    "fgcv-necks": Study(
        "FGCV-Det's neck",
        "FGCV-Det's Table 5, on CWHVD",
        (
            Row("PANet", BASELINE, 41.6),
            Row("PANet + P2", "yolo11+p2", 45.9),
            Row("BiFPN", "yolo11+bifpn", 42.8),
            Row("BiFPN + P2", "yolo11+bifpn+p2", 46.8),
            Row("CWG-FPN", "yolo11+cwg", 48.7),
        ),
    ),
}
DEFAULT_STUDIES = ("dfa-parts", "fgcv-parts")
