"""Samples a document's video once a second for AVQBits, and for the extended score, which builds on it."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from scoring.avqbits.video import AV1_BITRATE_FACTOR
from scoring.p1203.clock import MAX_RATE
from scoring.p1203.document import video_codec
from scoring.p1203.fields import as_number, wrong_value
from scoring.p1203.frames import read_frame_sizes
from scoring.p1203.records import ParsedDocument, VideoSegments
from scoring.p1203.sampling import video_clock
from scoring.p1203.series import Floats

_BIT_DEPTHS = (8, 9, 10, 12, 14, 16)
# The range of each codec's quantiser at 8 bits. The quantisers of other codecs are not on a known scale.
_QP_RANGES = {
    "h264": (0, 51),
    "h265": (0, 51),
    "h266": (0, 63),
    "vvc": (0, 63),
    "vp9": (0, 255),
    "av1": (0, 255),
}
_QP_PER_BIT = 6


class VideoSamples(NamedTuple):
    """The rows of `SampledDocument.video`. What is not known, or was not read, is NaN.

    AV1's `bitrate_kbps` and `mean_bytes` are those that VP9 would need.
    """

    bitrate_kbps: Floats
    fps: Floats
    coded_pixels: Floats
    display_pixels: Floats
    codec: Floats  # a position in `scoring.p1203.video.CODECS`
    qp: Floats
    bit_depth: Floats
    mean_bytes: Floats  # of the frames other than I-frames
    intra_ratio: Floats  # the mean size of the I-frames, divided by `mean_bytes`


def sample_video(
    document: ParsedDocument, video: VideoSegments, *, with_qp: bool = False, with_frames: bool = False
) -> Floats:
    """Returns the rows of `VideoSamples`. Each second has its own segment's values."""
    clock = video_clock(video)

    def two_columns(read: Callable[[Mapping[str, Any]], tuple[float, float]], is_wanted: bool) -> Floats:
        if is_wanted:
            return np.array(document.video_facts.read_each(read), dtype=np.float64).T
        return np.full((2, len(video.fps)), np.nan)

    qp, bit_depth = two_columns(_quantiser, with_qp)
    mean_bytes, intra_ratio = two_columns(_frame_sizes, with_frames)
    factor = np.ones(len(video.fps))
    if "av1" in document.video_facts.codecs:
        factor[document.video_facts.read_each(_is_av1)] = AV1_BITRATE_FACTOR
    columns = VideoSamples(
        video.bitrate_kbps * factor,
        np.minimum(video.fps, MAX_RATE),
        video.coded_pixels,
        video.display_pixels,
        video.codec,
        qp,
        bit_depth,
        mean_bytes * factor,
        intra_ratio,
    )
    return np.array(columns)[:, clock.segments]


def require_qp(segment: Mapping[str, Any]) -> None:
    """Raises a DocumentError unless the segment has a quantiser that AVQBits knows."""
    if video_codec(segment["codec"])[0] not in _QP_RANGES:
        raise wrong_value("codec", "h264, h265, h266, vp9 or av1 in Mode 3", segment["codec"])
    if segment.get("qp") is None:
        raise wrong_value("qp", "the segment's mean QP in Mode 3", None)


def _is_av1(segment: Mapping[str, Any]) -> bool:
    return video_codec(segment["codec"])[0] == "av1"


def _quantiser(segment: Mapping[str, Any]) -> tuple[float, float]:
    """Returns a segment's mean QP, or NaN, and its bit depth."""
    qp, bit_depth = segment.get("qp"), segment.get("bit_depth")
    if bit_depth is None:
        bit_depth = 8
    elif bit_depth not in _BIT_DEPTHS:
        raise wrong_value("bit_depth", "8, 9, 10, 12, 14 or 16", bit_depth)
    name = video_codec(segment["codec"])[0]
    if qp is None or name not in _QP_RANGES:
        return math.nan, bit_depth
    low, high = _QP_RANGES[name]
    # More bits widen the range. H.264's QP is then counted from the new bottom, and H.265's may be negative.
    widening = _QP_PER_BIT * (bit_depth - 8)
    if name == "h264":
        qp = as_number(qp, "qp", low, high + widening, f"for {name} at {bit_depth} bits")
        # The coefficients for more than 8 bits are those for 10.
        return (qp - widening + 2 * _QP_PER_BIT if widening else qp), bit_depth
    if name not in ("vp9", "av1"):
        low -= widening
    return as_number(qp, "qp", low, high, f"for {name} at {bit_depth} bits"), bit_depth


def _frame_sizes(segment: Mapping[str, Any]) -> tuple[float, float]:
    """Returns a segment's `mean_bytes` and `intra_ratio`, or NaN unless it has both kinds of frame."""
    is_intra, size_bytes = read_frame_sizes(segment)
    intra, others = size_bytes[is_intra], size_bytes[~is_intra]
    if not (intra.any() and others.any()):
        return math.nan, math.nan
    return others.mean(), intra.mean() / others.mean()
