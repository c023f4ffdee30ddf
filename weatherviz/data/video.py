"""Reading and writing clips a frame at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import Colorspace

from weatherviz.data.images import Pixels, check_size, shrink
from weatherviz.errors import InputError

SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"}
# FFmpeg also knows playlists, which would make it open whichever files and addresses they name.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi"}
_TICK = Fraction(1, 90_000)


@dataclass(frozen=True, eq=False)
class Frame:
    """`size_wh` is that of the upright original, which `pixels` may be smaller than."""

    seconds: float
    size_wh: tuple[int, int]
    pixels: Pixels


@dataclass(frozen=True)
class Clip:
    """`count` is the number of frames that the file claims, and 0 where it is silent, as a browser's recording is."""

    path: Path
    name: str
    rate: Fraction
    count: int

    @classmethod
    def open(cls, path: Path, name: str) -> "Clip":
        with _opened(path, name) as (container, stream):
            check_size(stream.codec_context.width, stream.codec_context.height, name)
            stated, seconds = stream.average_rate or stream.guessed_rate or 25, (container.duration or 0) / 1e6
            rate = Fraction(float(stated)).limit_denominator(1001)
            return cls(path, name, rate, stream.frames or round(seconds * rate))

    def frames(self, long_side: int) -> Iterator[Frame]:
        """Upright, with square pixels, and timed from the first."""
        with _opened(self.path, self.name) as (container, stream):
            first, seconds = None, -float(1 / self.rate)
            for frame in container.decode(stream):
                check_size(frame.width, frame.height, self.name)
                first = (frame.time or 0) if first is None else first
                stated = (frame.time or 0) - first
                seconds = stated if stated > seconds else seconds + float(1 / self.rate)
                width = round(frame.width * float(stream.sample_aspect_ratio or 1))
                pixels = _upright(frame.to_ndarray(width=width, format="rgb24"), frame)
                size_wh = (pixels.shape[1], pixels.shape[0])
                yield Frame(seconds, size_wh, np.ascontiguousarray(shrink(pixels, long_side)))
            if first is None:
                raise InputError(f"{self.name} is damaged: it holds no frame.")


def _upright(pixels: Pixels, frame: Any) -> Pixels:
    """Apply the turn and the mirroring that a phone records beside the picture."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return pixels
    (a, b), (c, d) = np.frombuffer(matrix, np.int32).reshape(3, 3)[:2, :2].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])


@contextmanager
def _opened(path: Path, name: str) -> Iterator[tuple[Any, Any]]:
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=_CONTAINERS) as own,
        ):
            if (stream := own.streams.best("video")) is None or stream.codec_context is None:
                raise InputError(f"{name} holds no video that can be decoded.")
            yield own, stream
    except av.FFmpegError as error:
        raise InputError(f"{name} is damaged, or is not an MP4, MOV, MKV, WebM or AVI clip.") from error
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from error


class ClipWriter:
    """Writes H.264 in the form that browsers play. Every frame takes the size of the first."""

    def __init__(self, path: Path, rate: Fraction) -> None:
        self._container = av.open(str(path.absolute()), "w", "mp4", container_options={"movflags": "+faststart"})
        options = {"preset": "superfast", "crf": "23", "colorspace": "bt709", "color_range": "tv"}
        self._stream: Any = self._container.add_stream("libx264", rate, options)
        self._codec = self._stream.codec_context
        self._codec.pix_fmt, self._codec.time_base = "yuv420p", _TICK
        self._last = -1

    def write(self, pixels: Pixels, seconds: float) -> None:
        if self._last < 0:  # Colour is stored for blocks of 2 x 2.
            self._codec.height, self._codec.width = (side - side % 2 for side in pixels.shape[:2])
        even = np.ascontiguousarray(pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2])
        frame = av.VideoFrame.from_ndarray(even, "rgb24").reformat(
            self._codec.width, self._codec.height, "yuv420p", dst_colorspace=Colorspace.ITU709
        )
        frame.pts = self._last = max(round(seconds / _TICK), self._last + 1)
        frame.time_base = _TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            if self._last >= 0:
                self._container.mux(self._stream.encode())
