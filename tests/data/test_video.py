import json

import av
import numpy as np
import pytest

from tests.samples import write_clip
from weatherviz import InputError, combine
from weatherviz.cli import main
from weatherviz.data.video import Clip
from weatherviz.views.clip import Treatment, compare_clip
from weatherviz.work import finish

COLOURS = np.array([[[230, 20, 20], [20, 200, 20]], [[20, 20, 230], [128, 128, 128]]], np.uint8)
CARD = COLOURS.repeat(32, 0).repeat(48, 1)


def frames_of(path):
    return list(Clip.open(path, path.name).frames(4096))


@pytest.mark.parametrize("turn", [0, 90, 180, -90])
@pytest.mark.parametrize("mirror", [False, True])
def test_frames_are_upright_and_keep_their_colours(tmp_path, turn, mirror):
    (frame,) = frames_of(write_clip(tmp_path / "card.mp4", [CARD], turn=turn, mirror=mirror))
    upright = np.rot90(CARD, turn // 90)[:, :: -1 if mirror else 1]
    assert frame.size_wh == upright.shape[1::-1]
    np.testing.assert_allclose(frame.pixels[8::32, 8::32].astype(int), upright[8::32, 8::32], atol=6)


def test_uneven_timing_and_odd_sizes_survive(tmp_path):
    frames = frames_of(write_clip(tmp_path / "odd.mp4", [CARD[:63, :95]] * 3, seconds=[0, 0.04, 0.5]))
    assert [(own.seconds, own.size_wh) for own in frames] == [(at, (94, 62)) for at in (0, 0.04, 0.5)]


def test_a_playlist_cannot_lead_to_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "other.mp4", [CARD])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="is not an MP4"):
        frames_of(tmp_path / "list.mp4")


def test_fog_stays_from_frame_to_frame_and_snow_moves(street):
    first, second = ({kind: combine(street, {kind: 2}, frame=i) for kind in ("fog", "snow")} for i in (0, 1))
    assert [np.array_equal(first[kind], second[kind]) for kind in first] == [True, False]


def test_the_command_writes_a_clip_and_each_frames_boxes(tmp_path, street, yolo, capsys):
    path = write_clip(tmp_path / "phone.MOV", [np.rot90(street)] * 3, turn=-90)
    (tmp_path / "broken.mp4").write_bytes(path.read_bytes()[:300])
    assert main(["detect", str(tmp_path), "--model", "yolo11", "--conf", "0.1", "--out", str(tmp_path / "out")]) == 1
    assert "broken.mp4" in capsys.readouterr().err
    assert sorted(own.name for own in (tmp_path / "out").iterdir()) == [
        "phone.compare.mp4",
        "phone.counts.csv",
        "phone.frames.json",
    ]
    entries, found = (
        json.loads((tmp_path / "out/phone.frames.json").read_text()),
        yolo.detect(frames_of(path)[0].pixels, 0.1),
    )
    assert [(own["frame"], own["seconds"]) for own in entries] == [(0, 0), (1, 0.1), (2, 0.2)]
    assert entries[0]["counts"] == {"yolo11": len(found)}
    np.testing.assert_allclose([own["xyxy"] for own in entries[0]["detections"]], found.xyxy, atol=0.05)
    with av.open(tmp_path / "out/phone.compare.mp4") as result:
        stream = result.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt, stream.frames) == ("h264", "yuv420p", 3)
        assert stream.codec_context.height > stream.codec_context.width


def test_a_clip_that_hides_its_length_is_stopped_and_leaves_nothing(tmp_path, yolo):
    clip = Clip.open(write_clip(tmp_path / "long.mp4", [CARD] * 3), "long.mp4")
    with pytest.raises(InputError, match="limit is 2 frames"):
        finish(compare_clip([yolo], clip, tmp_path / "out" / "long", Treatment(), 2), show_progress=False)
    assert list((tmp_path / "out").iterdir()) == []
