"""See how object detectors hold up in bad weather."""

import os
from typing import TYPE_CHECKING, Any

from weatherviz.errors import InputError

# Left alone, these libraries send analytics, and Ultralytics installs packages while it runs.
os.environ.setdefault("YOLO_OFFLINE", "true")
os.environ.setdefault("YOLO_AUTOINSTALL", "false")
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from weatherviz.inference.detections import Detections
    from weatherviz.inference.detector import Detector, load

__all__ = ["Detections", "Detector", "InputError", "load"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """Import the heavy modules on first use."""
    if name in __all__:
        from weatherviz.inference import detector

        return getattr(detector, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
