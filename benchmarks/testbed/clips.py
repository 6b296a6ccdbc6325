"""The test clips, and what FFmpeg says is in them."""

import hashlib
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, cast

import av

from benchmarks.testbed import barcode
from collector.lab.contents import generate
from collector.recorder.cache import cache_folder

SEGMENT_S = 2
_ENCODERS: dict[str, tuple[str, dict[str, str]]] = {
    # B-frames, so that presentation and decoding times differ as they do in real streams.
    "h264": ("libx264", {"preset": "veryfast", "x264-params": "scenecut=0:bframes=2"}),
    "h265": ("libx265", {"preset": "ultrafast", "x265-params": "log-level=none:open-gop=0:scenecut=0"}),
    "vp9": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0"}),
    "av1": ("libsvtav1", {"preset": "12"}),
}


@dataclass(frozen=True)
class Clip:
    """`number` is the stream number in its barcode."""

    number: int
    width: int
    height: int
    kbps: int
    codec: str = "h264"
    fps: Fraction = Fraction(30)
    seconds: int = 20
    audio: str | None = "aac"

    @property
    def frames_a_segment(self) -> int:
        return round(SEGMENT_S * self.fps)

    @property
    def file(self) -> Path:
        recipe = repr(self).encode() + Path(__file__).read_bytes()
        name = "clip.webm" if self.audio == "libopus" else "clip.mp4"
        folder = f"clip-{hashlib.sha256(recipe).hexdigest()[:16]}"
        return cache_folder(folder, lambda draft: _encode(self, draft / name)) / name


LOW = Clip(1, 480, 270, 300)
HIGH = Clip(2, 640, 360, 700)
HIGH_AND_RICHER = Clip(3, 640, 360, 1400)
NTSC = Clip(4, 640, 360, 600, fps=Fraction(30000, 1001))
SILENT = Clip(5, 640, 360, 600, fps=Fraction(25), audio=None)
HEVC = Clip(6, 480, 270, 300, "h265", seconds=4)
AD = Clip(7, 480, 270, 400, seconds=3)
VP9 = Clip(8, 640, 360, 600, "vp9", audio="libopus")
AV1 = Clip(9, 640, 360, 600, "av1")
CLIPS = {clip.number: clip for clip in (LOW, HIGH, HIGH_AND_RICHER, NTSC, SILENT, HEVC, AD, VP9, AV1)}


@cache
def segment_kbps(clip: Clip) -> list[float]:
    sizes = _packet_sizes(clip, "video")
    runs = [
        sizes[first : first + clip.frames_a_segment] for first in range(0, len(sizes), clip.frames_a_segment)
    ]
    return [float(sum(run) * 8 / 1000 * clip.fps / len(run)) for run in runs]


@cache
def audio_kbps(clip: Clip) -> float:
    return sum(_packet_sizes(clip, "audio")) * 8 / 1000 / clip.seconds


def _packet_sizes(clip: Clip, kind: str) -> list[int]:
    with av.open(str(clip.file)) as container:
        return [packet.size for packet in container.demux(**{kind: 0}) if packet.size]


def _encode(clip: Clip, file: Path) -> None:
    encoder, options = _ENCODERS[clip.codec]
    keyframes = {"g": str(clip.frames_a_segment), "keyint_min": str(clip.frames_a_segment)}
    with av.open(str(file), "w") as output:
        video = cast(av.VideoStream, output.add_stream(encoder, rate=clip.fps, options=options | keyframes))
        picture_encoder = video.codec_context
        picture_encoder.width, picture_encoder.height = clip.width, clip.height
        picture_encoder.pix_fmt = "yuv420p"
        picture_encoder.bit_rate = clip.kbps * 1000
        packets: list[Any] = []
        if clip.audio:
            audio = cast(av.AudioStream, output.add_stream(clip.audio, rate=48_000, layout="stereo"))
            audio.codec_context.bit_rate = 96_000
            for samples in generate("anoisesrc", f"color=pink:amplitude=0.1:seed=1:duration={clip.seconds}"):
                packets += audio.encode(samples)
            packets += audio.encode()
        pattern = f"size={clip.width}x{clip.height}:rate={clip.fps}:duration={clip.seconds}"
        for number, picture in enumerate(generate("testsrc2", pattern)):
            planes = picture.to_ndarray().copy()
            barcode.paint(planes[: clip.height], clip.number, number)
            planes[clip.height :].reshape(2, clip.height // 2, -1)[:, : clip.height // 16] = 128
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts, frame.time_base = number, 1 / clip.fps
            packets += video.encode(frame)
        packets += video.encode()
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
