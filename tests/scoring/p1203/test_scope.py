import pytest

from scoring.p1203 import score
from tests.scoring.p1203.builders import FLAT_MODEL, audio, document, video


@pytest.mark.parametrize("seconds", [30, 300])
def test_a_validated_session_has_no_scope_entry(seconds):
    assert score(document([video(seconds)]), FLAT_MODEL).scope == ()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (document([video(10)]), "shorter than the validated 30 s (10 s)"),
        (document([video(1200)]), "longer than the validated 5 minutes (1200 s)"),
        (document([video(bitrate=900), video(bitrate=10)]), "below the validated range (10 kbit/s; 1080p"),
        (document([video(resolution="1280x720")] * 3), "above the validated range (4,800 kbit/s; 720p"),
        (document([video(resolution="3840x2160", bitrate=20_000)]), "resolution is above"),
        (document([video(resolution="256x144", bitrate=60)]), "resolution is below"),
        (document([video(fps=60)]), "above the validated 30 fps (60 fps)"),
        (document(display="3840x2160"), "display is larger"),
        (document([video(codec="h265"), video(codec="vp9")] * 2), "extension for h265 and vp9"),
        (document([video(codec="vp8")]), "vp8 was scored as h264"),
        (document(audios=[audio(30, codec="opus"), audio(30, codec="mp3")]), "opus was scored as aaclc, mp3"),
        (document(audios=[]), "no audio track"),
        (document(audios=[audio(40)]), "Audio lasts 40 s and video 60 s"),
        (document(display=None), "1920x1080 was assumed"),
        (document(device=None), "No device was given"),
        (document(device="tv"), "'tv' is unknown"),
        (document([video(frames=[{"frameType": "I", "frameSize": 9}])] * 2), "this is a Mode 0 score"),
        ({"O21": [4] * 60, "O22": [4] * 60}, "O22 was given"),
    ],
)
def test_each_limit_gives_one_sentence(given, words):
    [sentence] = score(given, FLAT_MODEL).scope
    assert words in sentence


@pytest.mark.parametrize(("codec", "nearest"), [("av1", "vp9"), ("vp8", "h264"), ("theora", "h264")])
def test_an_unmapped_video_codec_scores_as_the_nearest(codec, nearest):
    result, expected = (score(document([video(codec=name)]), FLAT_MODEL) for name in (codec, nearest))
    assert result.o22.tolist() == expected.o22.tolist()
    assert f"{codec} was scored as {nearest}" in result.scope[0]
    assert result.scope[1:] == expected.scope


@pytest.mark.parametrize(
    ("codec", "nearest"),
    [
        ("opus", "aaclc"),
        ("vorbis", "aaclc"),
        ("flac", "aaclc"),
        ("mp3", "mp2"),
        ("eac3", "ac3"),
        ("x", "aaclc"),
    ],
)
def test_an_unmapped_audio_codec_scores_as_the_nearest(codec, nearest):
    result, expected = (score(document(audios=[audio(codec=name)]), FLAT_MODEL) for name in (codec, nearest))
    assert result.o21.tolist() == expected.o21.tolist()
    assert f"{codec} was scored as {nearest}" in result.scope[0]
