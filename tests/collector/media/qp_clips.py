"""Tiny clips whose headers use as much of each codec's syntax as its encoder can write."""

import hashlib
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.testbed import quantisers
from collector.lab.contents import generate_frames
from collector.recorder.cache import cache_folder

NO_AQ = "aq-mode=0:mbtree=0"
X265 = "ctu=32:open-gop=0"
VP9_LIVE = {"b": "150k", "deadline": "realtime", "cpu-used": "8"}
# Each clip has an encoder, its options and a pixel format.
ENCODES = {
    "h264": ("libx264", {"x264-params": f"{NO_AQ}:ref=6:weightp=2"}, "yuv420p"),
    "h264 adaptive": ("libx264", {}, "yuv420p"),
    "h264 fixed": ("libx264", {"qp": "33", "bf": "1"}, "yuv420p"),
    "h264 baseline": ("libx264", {"profile": "baseline", "slices": "3"}, "yuv420p"),
    "h264 interlaced": ("libx264", {"x264-params": "interlaced=1:cqm=jvt:slices=3:open-gop=1"}, "yuv444p"),
    "h264 10 bits": ("libx264", {"x264-params": NO_AQ}, "yuv420p10le"),
    "h265": ("libx265", {"x265-params": f"{X265}:weightb=1:ref=4"}, "yuv420p"),
    "h265 slices": ("libx265", {"x265-params": "ctu=32:slices=3:pools=2:temporal-layers=3:sao=0"}, "yuv444p"),
    "h265 no B": ("libx265", {"preset": "ultrafast", "x265-params": "bframes=0"}, "yuv420p"),
    "h265 10 bits": ("libx265", {"x265-params": f"{X265}:qp=31:scaling-list=default"}, "yuv420p10le"),
    "vp9": (
        "libvpx-vp9",
        {"b": "150k", "cpu-used": "5", "auto-alt-ref": "6", "lag-in-frames": "16"},
        "yuv420p",
    ),
    "vp9 resilient": ("libvpx-vp9", {**VP9_LIVE, "error-resilient": "1"}, "yuv444p"),
    "vp9 cyclic": ("libvpx-vp9", {**VP9_LIVE, "aq-mode": "3"}, "yuv420p"),
    "vp9 variance": ("libvpx-vp9", {"b": "150k", "cpu-used": "5", "aq-mode": "1"}, "yuv420p"),
    "av1": ("libsvtav1", {"preset": "11"}, "yuv420p"),
    "av1 tiles": (
        "libsvtav1",
        {"preset": "11", "svtav1-params": "tile-columns=1:tile-rows=1:scm=1"},
        "yuv420p",
    ),
    "av1 resized": ("libsvtav1", {"preset": "11", "svtav1-params": "resize-mode=2"}, "yuv420p"),
    "av1 10 bits": ("libsvtav1", {"preset": "11", "svtav1-params": "superres-mode=2"}, "yuv420p10le"),
}
ONE_OF_EACH = ("h264", "h265", "vp9", "av1")


def clip(name):
    """Returns an MP4 file of 40 frames in two groups of pictures. It fades in, for weighted prediction."""
    encoder, options, pixel_format = ENCODES[name]

    def encode(folder):
        frames = generate_frames("testsrc2", "size=256x192:rate=25:duration=1.6", ("fade", "in:0:15"))
        options_with_groups = {"g": "20", **options}
        if encoder == "libx264":
            options_with_groups["sc_threshold"] = "0"
        quantisers.encode(
            folder / "clip.mp4", frames, encoder, options_with_groups, fps=25, pixel_format=pixel_format
        )

    recipe = name.encode() + Path(__file__).read_bytes() + Path(quantisers.__file__).read_bytes()
    return cache_folder(f"qp-clip-{hashlib.sha256(recipe).hexdigest()[:16]}", encode) / "clip.mp4"


def assert_have_the_qps_of(chunks, name):
    """Checks that the chunks cover the clip, each with the quantiser that FFmpeg reads from its headers."""
    remaining = quantisers.header_qps(clip(name))
    for chunk in chunks:
        count = round(chunk.duration_s * 25)
        qps, remaining = remaining[:count], remaining[count:]
        assert chunk.qp_frames == count - qps.count(None)
        assert chunk.qp == (pytest.approx(quantisers.mean_qp(qps), abs=0.001) if chunk.qp_frames else None)
    assert remaining == []


def without_qp(chunks):
    return [replace(chunk, qp=None, qp_frames=0, bit_depth=None) for chunk in chunks]
