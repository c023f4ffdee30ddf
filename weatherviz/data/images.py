"""The one image decoder: every input becomes upright 8-bit RGB."""

import os
from pathlib import Path
from typing import IO

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageOps

from weatherviz.errors import InputError

Pixels = NDArray[np.uint8]
"""(H, W, 3) RGB."""

ImageInput = str | os.PathLike[str] | Image.Image | np.ndarray

MAX_MEGAPIXELS = 100
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif", ".avif"}
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "AVIF", "HEIF")

Image.init()
pillow_heif.register_heif_opener()


def read_image(image: ImageInput) -> Pixels:
    if isinstance(image, np.ndarray):
        return image
    with open(image, "rb") as file:
        return np.asarray(ImageOps.exif_transpose(Image.open(file)).convert("RGB"))


def find_images(folder: Path) -> list[Path]:
    """The images below a folder, sorted, without hidden files and the debris of Mac zips."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        found += [Path(parent, name) for name in names if name[0] != "." and Path(name).suffix.lower() in SUFFIXES]
    return sorted(found)


def resize(pixels: Pixels, size_wh: tuple[int, int]) -> Pixels:
    """Resize without aliasing, at a fraction of the cost of area averaging by an arbitrary factor."""
    while pixels.shape[1] > 2 * size_wh[0] and pixels.shape[0] > 2 * size_wh[1]:
        # Bilinear sampling at half size averages each 2x2 block.
        pixels = cv2.resize(pixels, ((pixels.shape[1] + 1) // 2, (pixels.shape[0] + 1) // 2))
    return pixels if pixels.shape[1::-1] == size_wh else cv2.resize(pixels, size_wh)


def fit(size_wh: tuple[int, int], long_side: int) -> tuple[int, int]:
    """The size of the same shape with the given long side."""
    scale = long_side / max(size_wh)
    return max(round(size_wh[0] * scale), 1), max(round(size_wh[1] * scale), 1)
