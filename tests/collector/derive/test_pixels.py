"""Black and still time, from samples that are a second apart."""

from dataclasses import replace

import pytest

from collector.derive.session import derive_session
from storage.recording import PixelSample
from tests.viewing import MODEL, recording, started

# For each letter, the brightest cell and the change. Capitals begin a picture, and small letters repeat it.
LETTERS = {"M": (200, 90), "B": (1, 200), "b": (1, 0), "S": (200, 200), "s": (200, 1.5), "D": (20, 6)}


def sampled(viewing, letters, **fields):
    """Playback begins at 1 s. There is a sample in the middle of each second, except at a space."""
    made = recording(viewing)
    pixels = tuple(
        PixelSample(1.5 + at, *LETTERS[letter]) for at, letter in enumerate(letters) if letter != " "
    )
    return derive_session(replace(made, videos=(replace(made.videos[0], pixels=pixels, **fields),)), MODEL)


@pytest.mark.parametrize(
    ("letters", "black_s", "still_s"),
    [
        ("MMBbbMMMMM", 3, 0),
        ("MSsssMBbMM", 2, 4),
        ("Ssssssssss", 0, 10),
        ("Bbbbbbbbbb", 10, 0),
        ("MBMMSsMMMM", 0, 0),
        ("SsSsSsSsSs", 0, 0),
        ("DDDDDDDDDD", 0, 0),
    ],
)
def test_only_lasting_black_or_still_pictures_count(letters, black_s, still_s):
    result = sampled(started().play(10), letters)
    assert (result.black_s, result.still_s) == pytest.approx((black_s, still_s), abs=0.1)


def test_the_picture_of_a_stall_does_not_count():
    assert sampled(started().play(3).stall(4).play(3), "MMSssssMMM").still_s == 0
    assert sampled(started().play(3).stall(4).play(3), "Bbb    bbb").black_s == pytest.approx(6, abs=0.1)


def test_a_black_ad_does_not_count():
    viewing = started().play(3).event("tick", ad=True).play(4).event("tick", ad=False).play(3)
    result = sampled(viewing, "MMMBbbbMMM")
    assert (result.black_s, result.ad_s) == pytest.approx((0, 4), abs=0.1)


@pytest.mark.parametrize(
    ("letters", "unread", "words"),
    [("", "cross-origin", "another origin"), ("MM", "drm", "DRM"), ("", None, "not sampled")],
)
def test_too_few_samples_give_no_number_and_say_why(letters, unread, words):
    result = sampled(started().play(10), letters, pixels_unread=unread)
    assert (result.black_s, result.still_s) == (None, None)
    assert words in result.unknown["black_s"]
