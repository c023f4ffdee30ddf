"""The one image decoder: every input becomes upright 8-bit RGB."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms

from weatherviz.errors import InputError

Pixels = NDArray[np.uint8]
"""(H, W, 3) RGB."""

ImageInput = str | os.PathLike[str] | Image.Image | np.ndarray

INPUT_SIDE = 640
"""The long side at which the networks see an image."""

REDUCED_SIDE = 1920
"""`read_reduced` keeps at least this much, so that the page, the commands and Python all start from the same pixels."""

GREY = (114, 114, 114)
MAX_MEGAPIXELS = 100
SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif", ".avif"}
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "AVIF", "HEIF")

# `ImageOps.exif_transpose` also rewrites the EXIF block, which fails on the malformed tags that some cameras write.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Image.init()
pillow_heif.register_heif_opener()


def read_image(image: ImageInput, name: str | None = None) -> Pixels:
    """Decode a file, a PIL image or an array. The result may share memory with an array, so do not write to it.

    Args:
        name: What error messages call the image, in place of its path.
    """
    return read_reduced(image, sys.maxsize, name)[0]


def read_reduced(image: ImageInput, long_side: int, name: str | None = None) -> tuple[Pixels, tuple[int, int]]:
    """Like `read_image`, for pixels that are wanted at `long_side` at most, and with the upright original's size.

    A large JPEG file is decoded at a half, a quarter or an eighth of its size, which is several times faster.
    """
    if isinstance(image, np.ndarray):
        pixels = _from_array(image, name or "The array")
    elif isinstance(image, Image.Image):
        with _naming_faults(name := name or "The image"):
            pixels = _from_pil(image, name)
    elif isinstance(image, str | os.PathLike):
        with _naming_faults(name := name or os.fspath(image)), open(image, "rb") as file:
            opened, side = _open(file, name), max(long_side, REDUCED_SIDE)
            if opened.format in ("JPEG", "MPO") and max(opened.size) >= 2 * side:
                size_wh = _upright_size(opened, name)
                opened.draft(None, (side, 1) if opened.width > opened.height else (1, side))
                return _from_pil(opened, name), size_wh
            pixels = _from_pil(opened, name)
    else:
        raise TypeError(f"Expected a path, a PIL image or an RGB array, not {type(image).__name__}.")
    return pixels, (pixels.shape[1], pixels.shape[0])


def read_size(path: Path, name: str) -> tuple[int, int]:
    """Width and height of the upright image, from the file's header."""
    with _naming_faults(name), path.open("rb") as file:
        return _upright_size(_open(file, name), name)


def _upright_size(image: Image.Image, name: str) -> tuple[int, int]:
    check_size(*image.size, name)
    # The base method, because PNG's own decodes the pixels first. Pillow gives a TIFF's size upright already.
    sideways = image.format != "TIFF" and Image.Image.getexif(image).get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (image.height, image.width) if sideways else image.size


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Decoders report damage with every kind of exception.
        reason = getattr(error, "strerror", None)
        cause = f"cannot be read: {reason}" if reason else f"is damaged: {error}"
        raise InputError(f"{name} {cause.strip().rstrip('.')}.") from error


def _open(file: IO[bytes], name: str) -> Image.Image:
    # Not `Image.open`: Ultralytics replaces it with a version that runs pip when a file is not recognised.
    prefix = file.read(16)
    file.seek(0)
    for factory, accepts in (Image.OPEN[key] for key in _FORMATS):
        if accepts and accepts(prefix) is True:
            return factory(file, "")
    kinds = "a JPEG, PNG, WebP, TIFF, BMP, HEIC or AVIF image"
    raise InputError(f"{name} is not {kinds}." if prefix else f"{name} is an empty file.")


def check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise InputError(
            f"{name} is too large: {width:,} x {height:,} is over the limit of {MAX_MEGAPIXELS} megapixels."
        )
    if width * height == 0:
        raise InputError(f"{name} has no pixels.")


def _from_pil(image: Image.Image, name: str) -> Pixels:
    check_size(*image.size, name)
    image.load()  # Before reading the orientation: some decoders apply it themselves and clear it.
    if (turn := _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(turn)
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        if image.mode != "F" and 0 <= values.min() <= values.max() < 2**16:
            values = values.astype(np.uint16)
        return _from_array(values, name)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        image = (
            ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
            or image
        )
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return _from_array(np.asarray(image if image.mode == mode else image.convert(mode)), name)


def _from_array(values: np.ndarray, name: str) -> Pixels:
    if values.ndim == 2:
        values = values[..., None]
    if values.ndim != 3 or values.shape[2] not in (1, 3, 4):
        raise InputError(f"{name} has shape {values.shape}; expected height x width x 3, in RGB order.")
    check_size(values.shape[1], values.shape[0], name)
    if values.dtype == np.uint16:
        values = (values >> 8).astype(np.uint8)
    elif values.dtype.kind == "f" and 0 <= values.min() <= values.max() <= 1:
        values = (values * 255).round().astype(np.uint8)
    elif values.dtype != np.uint8:
        raise InputError(
            f"{name} holds {values.dtype} values from {values.min()} to {values.max()}; "
            "expected uint8, uint16, or floats from 0 to 1."
        )
    if values.shape[2] == 4:
        # What lies under fully transparent pixels is invisible to the user. An all-zero alpha is an unused channel.
        hidden, values = values[..., 3] == 0, values[..., :3].copy()
        if not hidden.all():
            values[hidden] = 255
    return np.ascontiguousarray(values.repeat(3, 2) if values.shape[2] == 1 else values)


def encode_jpeg(pixels: Pixels, *, fine_colour: bool = True) -> bytes:
    """A JPEG. Thin coloured lines need `fine_colour`; a large photo does not, and is smaller without."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=90, subsampling="4:4:4" if fine_colour else "4:2:0")
    return file.getvalue()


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


def shrink(pixels: Pixels, long_side: int) -> Pixels:
    """The image with a long side of at most `long_side`."""
    size_wh = (pixels.shape[1], pixels.shape[0])
    return resize(pixels, fit(size_wh, long_side)) if max(size_wh) > long_side else pixels
