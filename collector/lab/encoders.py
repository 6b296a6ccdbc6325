"""Chooses the encoder and its options for a rung, which is one rendition of a bitrate ladder."""

import os
from dataclasses import dataclass

ENCODERS = {"h264": "libx264", "h265": "libx265", "vp9": "libvpx-vp9", "av1": "libsvtav1"}
# The quantisers that a rung may fix, on the scale on which sessions report them.
QP_RANGES = {"h264": (1, 51), "h265": (1, 51), "vp9": (4, 255), "av1": (4, 255)}

# The encoders of VP9 and AV1 take a setting of 0 to 63, each step of which is 4 of the bitstream's index.
_INDEX_PER_STEP, _MAX_STEP = 4, 63


@dataclass(frozen=True)
class Rung:
    """One rendition of a ladder.

    Attributes:
        kbps: The video's bitrate, or 0 if `qp` is fixed.
        codec: A key of ENCODERS. With None, it is the lab's usual and very quick H.264.
        qp: The quantiser of every frame.
    """

    width: int
    height: int
    kbps: int
    codec: str | None = None
    qp: int | None = None


def choose_encoder(rung: Rung, frames_per_segment: int, crf: int | None) -> tuple[str, dict[str, str]]:
    """Returns FFmpeg's name of the encoder, and its options. Every segment starts with its only keyframe.

    `crf` applies only to a rung that names no codec. Constant rate factors mean different things to different
    encoders, so codecs are compared at their bitrate instead.
    """
    if rung.codec is None:
        return "libx264", _usual_options(rung, frames_per_segment, crf)
    if rung.codec == "vp9":
        options = _vp9_options(rung)
    elif rung.codec == "av1":
        os.environ.setdefault("SVT_LOG", "0")  # No option keeps SVT-AV1 from printing its settings.
        options = _av1_options(rung)
    else:
        options = _x26x_options(rung)
    return ENCODERS[rung.codec], options | {"g": str(frames_per_segment)}


def _usual_options(rung: Rung, frames_per_segment: int, crf: int | None) -> dict[str, str]:
    params = f"keyint={frames_per_segment}:scenecut=0:{_bitrate_ceiling(rung)}"
    if not crf:
        return {"preset": "ultrafast", "x264-params": params}
    # With one thread every encoding is the same, so that a campaign can go on on another machine.
    return {"preset": "ultrafast", "crf": str(crf), "threads": "1", "x264-params": f"{params}:vbv-init=0.3"}


def _x26x_options(rung: Rung) -> dict[str, str]:
    rate = _bitrate_ceiling(rung) if rung.qp is None else f"qp={rung.qp}:ipratio=1:pbratio=1"
    params = f"scenecut=0:open-gop=0:{rate}"
    if rung.codec == "h264":
        return {"preset": "veryfast", "threads": "1", "x264-params": params}
    return {"preset": "veryfast", "x265-params": f"{params}:log-level=none"}


def _vp9_options(rung: Rung) -> dict[str, str]:
    options = {"deadline": "realtime", "cpu-used": "7", "row-mt": "1", "lag-in-frames": "0"}
    if rung.qp is None:
        return options | {"minrate": f"{rung.kbps}k", "maxrate": f"{rung.kbps}k", "aq-mode": "0"}
    return options | dict.fromkeys(("crf", "qmin", "qmax"), _step(rung.qp)) | {"aq-mode": "0"}


def _av1_options(rung: Rung) -> dict[str, str]:
    if rung.qp is None:
        return {"preset": "10"}
    return {"preset": "10", "qp": _step(rung.qp), "svtav1-params": "use-fixed-qindex-offsets=1"}


def _bitrate_ceiling(rung: Rung) -> str:
    return f"vbv-maxrate={rung.kbps}:vbv-bufsize={rung.kbps}"


def _step(index: int) -> str:
    return str(min(round(index / _INDEX_PER_STEP), _MAX_STEP))
