"""What this machine can do."""

import ctypes
import os
import re
import sys
from typing import TYPE_CHECKING

from weatherviz.errors import InputError

if TYPE_CHECKING:
    import torch


def core_limit() -> int:
    """The cores that a Space may use, though it sees all of its host's. Elsewhere 0, for no limit."""
    cores = os.environ.get("CPU_CORES", "")
    return int(cores) if cores.isdecimal() and os.environ.get("SPACE_ID") else 0


def has_cuda() -> bool:
    """Whether torch can use a GPU. With no NVIDIA driver, this saves the seconds that importing torch takes."""
    if "torch" not in sys.modules:
        try:
            ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        except OSError:
            return False
    import torch

    return torch.cuda.is_available()


def choose_device(wanted: str = "auto") -> str:
    """torch's name for the device to use. A device that is asked for and missing is an error."""
    if wanted == "auto":
        return "cuda" if has_cuda() else "cpu"
    if wanted == "cpu":
        return wanted
    if not re.fullmatch(r"mps|cuda(:\d+)?", wanted):
        raise InputError(f"The device must be auto, cpu, cuda, cuda:N or mps, not {wanted!r}.")
    import torch

    present = torch.backends.mps.is_available() if wanted == "mps" else torch.cuda.device_count()
    if int(wanted.partition(":")[2] or 0) >= present:
        raise InputError(f"torch finds no device {wanted} on this machine.")
    return wanted


def has_native_bf16(device: "torch.device") -> bool:
    """Whether bf16 runs in hardware. Emulated, it is several times slower than float32."""
    import torch

    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
