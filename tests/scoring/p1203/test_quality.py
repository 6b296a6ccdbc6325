"""The scale, O.21 and O.22."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.p1203 import score
from scoring.p1203.scale import mos_from_quality, quality_from_mos
from scoring.p1203.video import coding_loss, frame_rate_loss, upscaling_loss
from tests.scoring.p1203.builders import FLAT_MODEL, audio, document, video

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def o22(device="pc", **changes):
    return score(document([video(**changes)], device=device), FLAT_MODEL).o22[0]


def test_the_scale_at_known_points():
    assert mos_from_quality(np.array([-5, 0, 50, 60, 100, 120])) == pytest.approx(
        [1.05, 1.05, 2.8, 3.36, 4.9, 4.9]
    )


@seeded
@given(st.floats(3.25, 100))
def test_the_scale_is_inverted(quality):
    assert quality_from_mos(mos_from_quality(np.array(quality))) == pytest.approx(quality, abs=0.01)


@pytest.mark.parametrize(
    ("codec", "k", "c"),
    [
        ("mp2", 0.02, 15.48),
        ("ac3", 0.03, 15.7),
        ("aaclc", 0.05, 14.6),
        ("aac", 0.05, 14.6),
        ("heaac", 0.11, 20.06),
    ],
)
def test_audio_quality(codec, k, c):
    result = score(document(audios=[audio(codec=codec, bitrate=40)]), FLAT_MODEL)
    assert result.o21 == pytest.approx(mos_from_quality(np.full(60, 100 - 100 * math.exp(-40 * k) - c)))
    assert result.scope == ()


def test_video_losses_add_on_the_quality_scale():
    pixels, fps = np.array(960 * 540), np.array(15.0)
    du = upscaling_loss(pixels, np.array(1920 * 1080))
    assert du == pytest.approx(72.61 * math.log10(1.96))
    assert frame_rate_loss(fps, np.array(50.0)) == pytest.approx(50 * 11.63 / 79.65)
    left = (100 - coding_loss(np.array(700.0), pixels, fps) - du) * (1 - 11.63 / 79.65)
    assert o22(resolution="960x540", fps=15, bitrate=700) == pytest.approx(mos_from_quality(left))


def test_coding_loss_by_hand():
    # b^2 / (P f) = 1, so quant = 11.9983519 - 2.99991847 ln(48.279099) = 0.367672.
    loss = coding_loss(np.array(1000.0), np.array(40_000.0), np.array(25.0))
    assert mos_from_quality(100 - loss) == pytest.approx(4.66 - 0.07 * math.exp(4.06 * 0.367672), abs=1e-4)


def test_a_segments_own_display_size_wins():
    assert o22(resolution="1280x720", displaySize="1280x720") > o22(resolution="1280x720") + 0.3


@pytest.mark.parametrize("device", ["mobile", "handheld"])
def test_handheld_devices(device):
    x = o22(resolution="640x360")
    assert o22(device, resolution="640x360") == pytest.approx(
        -0.60293 + 2.12382 * x - 0.36936 * x**2 + 0.03409 * x**3
    )


@pytest.mark.parametrize("device", ["pc", "mobile"])
def test_the_codec_extension_maps_the_h264_score(device):
    x = o22(device)
    h265 = -0.05196039 * x**3 + 0.39430046 * x**2 + 0.17486221 * x + 0.50008018
    vp9 = -0.04129014 * x**3 + 0.30953836 * x**2 + 0.32314399 * x + 0.5284358
    assert [o22(device, codec=codec) for codec in ("h265", "HEVC", "vp9")] == pytest.approx([h265, h265, vp9])


@seeded
@given(st.floats(0.001, 9000), st.floats(1, 2), st.sampled_from(["426x240", "1920x1080"]), st.floats(1, 120))
def test_more_bitrate_never_looks_worse(bitrate, factor, resolution, fps):
    low, high = (o22(bitrate=b, resolution=resolution, fps=fps) for b in (bitrate, bitrate * factor))
    assert 1 <= low <= high + 0.003  # M dips by that much just above Q = 0
    assert high <= 5
