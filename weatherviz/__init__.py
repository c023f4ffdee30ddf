"""See how object detectors hold up in bad weather."""

import os
from typing import TYPE_CHECKING, Any

from weatherviz.errors import InputError

# Left alone, these libraries send analytics, and Ultralytics installs packages while it runs.
os.environ.setdefault("YOLO_OFFLINE", "true")
os.environ.setdefault("YOLO_AUTOINSTALL", "false")
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
