import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.samples import IMAGE
from weatherviz import InputError
from weatherviz.data.images import read_image, read_reduced, read_size
from weatherviz.files import find_files


@pytest.fixture(scope="module")
def plain(street):
    return cv2.GaussianBlur(street[::8, ::8][:128, :96], (0, 0), 2)


def difference(first, second):
    assert first.shape == second.shape
    assert first.dtype == np.uint8
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("name", "mode", "tolerance"),
    [
        *((f"a.{suffix}", "RGB", 0) for suffix in ("png", "bmp", "tiff")),
        *((f"a.{suffix}", "RGB", 3) for suffix in ("jpg", "webp", "heic", "avif")),
        ("a.png", "RGBA", 0),
        ("a.png", "P", 3),
        ("a.tiff", "CMYK", 0),
        ("a.jpg", "CMYK", 3),
        ("雾 'ü' <b>%20#.PNG", "RGB", 0),
    ],
)
def test_every_format_gives_the_plain_photo(tmp_path, plain, name, mode, tolerance):
    image = Image.fromarray(plain).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(tmp_path / name, **({"quality": 95} if tolerance else {}))
    assert difference(read_image(tmp_path / name), plain) <= tolerance


@pytest.mark.parametrize("suffix", ["png", "tiff"])
def test_grey_and_sixteen_bits(tmp_path, plain, suffix):
    path, grey = tmp_path / f"a.{suffix}", plain[..., 1]
    for stored, expected in ((grey, grey), (grey * np.uint16(257), grey), (plain[..., ::-1] * np.uint16(257), plain)):
        cv2.imwrite(path, stored)
        assert difference(read_image(path), np.broadcast_to(np.atleast_3d(expected), plain.shape)) == 0


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "avif", "heic"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_orientation_is_applied_once(tmp_path, plain, suffix, orientation):
    turned = plain.swapaxes(0, 1)
    stored = {
        2: plain[:, ::-1],
        3: plain[::-1, ::-1],
        4: plain[::-1],
        5: turned,
        6: turned[::-1],
        7: turned[::-1, ::-1],
        8: turned[:, ::-1],
    }
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(stored[orientation]).save(path, exif=exif.tobytes())
    assert difference(read_image(path), plain) < 4
    assert read_size(path, "a") == (96, 128)
    with Image.open(path) as image:
        assert difference(read_image(image), plain) < 4


def huge_png():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 20000, 20000, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>", "not a JPEG"),
        (IMAGE[:-300], "damaged"),
        (huge_png(), "limit of 100 megapixels"),
        (None, "No such file"),
    ],
    ids=["empty", "text", "truncated", "huge", "missing"],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.jpg.*{cause}"):
        read_image(tmp_path / "bad.jpg")


@pytest.mark.parametrize(
    "array", [np.zeros((3, 50, 50), np.uint8), np.full((9, 9, 3), 200.0), np.zeros((0, 9, 3), np.uint8)]
)
def test_an_ambiguous_array_is_refused(array):
    with pytest.raises(InputError):
        read_image(array)


def test_search_skips_debris_and_survives_a_loop_of_links(tmp_path):
    for name in ("a.JPG", "sub/b.png", "._a.JPG", "__MACOSX/a.jpg", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub" / "up").symlink_to(tmp_path)
    assert find_files(tmp_path) == [tmp_path / "a.JPG", tmp_path / "notes.txt", tmp_path / "sub" / "b.png"]


@pytest.mark.parametrize(
    ("size_wh", "side", "kept_wh"),
    [
        ((4001, 1001), 640, (2001, 501)),
        ((4001, 1001), 2560, (4001, 1001)),
        ((500, 7700), 640, (125, 1925)),
        ((3839, 500), 640, (3839, 500)),
    ],
)
@pytest.mark.parametrize("sideways", [False, True])
def test_a_large_jpeg_is_decoded_reduced_and_keeps_its_size(tmp_path, plain, size_wh, side, kept_wh, sideways):
    upright, exif = cv2.resize(plain, size_wh), Image.Exif()
    exif[274] = 6 if sideways else 1
    Image.fromarray(np.rot90(upright, sideways)).save(tmp_path / "a.jpg", exif=exif, quality=95)
    pixels, original_wh = read_reduced(tmp_path / "a.jpg", side)
    assert original_wh == size_wh
    assert difference(pixels, cv2.resize(upright, kept_wh, interpolation=cv2.INTER_AREA)) < 2
