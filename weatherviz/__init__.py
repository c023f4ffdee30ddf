"""See how object detectors hold up in bad weather."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from weatherviz.errors import InputError
from weatherviz.hardware import core_limit

# Left alone, these libraries send analytics, and Ultralytics installs packages while it runs.
os.environ.setdefault("YOLO_OFFLINE", "true")
os.environ.setdefault("YOLO_AUTOINSTALL", "false")
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
if _cores := core_limit():
    os.environ.setdefault("OMP_NUM_THREADS", str(_cores))
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", str(_cores))

if TYPE_CHECKING:
    from weatherviz.data.weather import combine, degrade
    from weatherviz.evaluation.run import evaluate
    from weatherviz.inference.detections import Detections
    from weatherviz.inference.detector import Detector, load
    from weatherviz.robustness.sweep import sweep

__all__ = ["Detections", "Detector", "InputError", "combine", "degrade", "evaluate", "load", "sweep"]
__version__ = "0.1.0"

_HOMES = {
    "Detections": "inference.detections",
    "Detector": "inference.detector",
    "load": "inference.detector",
    "combine": "data.weather",
    "degrade": "data.weather",
    "evaluate": "evaluation.run",
    "sweep": "robustness.sweep",
}


def __getattr__(name: str) -> Any:
    """Import the heavy modules on first use."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
