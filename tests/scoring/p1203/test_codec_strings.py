"""Codec strings score as the codecs that they name."""

import pytest

from scoring.p1203.document import parse_document
from scoring.p1203.scope import media_limits


def session(video, audio):
    picture = {"codec": video, "duration": 30, "resolution": "1280x720", "bitrate": 1500, "fps": 30}
    sound = {"codec": audio, "duration": 30, "bitrate": 64}
    read = parse_document({"I13": {"segments": [picture]}, "I11": {"segments": [sound]}})
    return read.video.codec.tolist(), read.audio.codec.tolist(), media_limits(read)


@pytest.mark.parametrize(
    ("strings", "names"),
    [
        (("avc1.64001F", "mp4a.40.2"), ("h264", "aaclc")),
        (("hvc1.1.6.L93", "mp4a.40.5"), ("h265", "heaac")),
        (("vp09.00.10.08", "ec-3"), ("vp9", "eac3")),
        (("av01.0.05M.08", "mp4a.40.29"), ("av1", "heaac")),
        (('video/mp4; codecs="mp4a.40.5, hev1.1.6.L93"',) * 2, ("h265", "heaac")),
    ],
)
def test_a_codec_string_reads_as_its_name(strings, names):
    assert session(*strings) == session(*names)


def test_an_unknown_codec_is_still_named():
    assert any("mp4v.20.9 was scored as h264" in note for note in session("mp4v.20.9", "aaclc")[2])
