"""Encodes the test clips, and reads their true bitrates back with FFmpeg."""

import hashlib
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, cast

import av

from benchmarks.testbed import barcode
from collector.lab.contents import generate_frames
from collector.recorder.cache import cache_folder

SEGMENT_S = 2
_NO_COLOUR = 128
# Each codec has its FFmpeg encoder and that encoder's options.
_ENCODERS: dict[str, tuple[str, dict[str, str]]] = {
    # B-frames, so that presentation and decoding times differ as they do in real streams.
    "h264": ("libx264", {"preset": "veryfast", "x264-params": "scenecut=0:bframes=2"}),
    "h265": ("libx265", {"preset": "ultrafast", "x265-params": "log-level=none:open-gop=0:scenecut=0"}),
    "vp9": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0"}),
    "av1": ("libsvtav1", {"preset": "12"}),
}


@dataclass(frozen=True)
class Clip:
    """Describes a test video whose every frame carries a barcode.

    Attributes:
        number: The stream number in its barcode.
        kbps: The video encoder's target; `segment_kbps` gives the true bitrates.
        audio: The name of the audio encoder, or None for a silent clip.
    """

    number: int
    width: int
    height: int
    kbps: int
    codec: str = "h264"
    fps: Fraction = Fraction(30)
    seconds: int = 20
    audio: str | None = "aac"

    @property
    def frames_per_segment(self) -> int:
        return round(SEGMENT_S * self.fps)

    @property
    def file(self) -> Path:
        """Returns the clip's file, which is encoded at first use and again when this module changes."""
        recipe = repr(self).encode() + Path(__file__).read_bytes()
        name = "clip.webm" if self.audio == "libopus" else "clip.mp4"
        folder = f"clip-{hashlib.sha256(recipe).hexdigest()[:16]}"
        return cache_folder(folder, lambda draft: _encode(self, draft / name)) / name


LOW = Clip(1, 480, 270, 300)
HIGH = Clip(2, 640, 360, 700)
HIGH_DOUBLE_RATE = Clip(3, 640, 360, 1400)
NTSC = Clip(4, 640, 360, 600, fps=Fraction(30000, 1001))
SILENT = Clip(5, 640, 360, 600, fps=Fraction(25), audio=None)
HEVC = Clip(6, 480, 270, 300, "h265", seconds=4)
AD = Clip(7, 480, 270, 400, seconds=3)
VP9 = Clip(8, 640, 360, 600, "vp9", audio="libopus")
AV1 = Clip(9, 640, 360, 600, "av1")
CLIPS = {clip.number: clip for clip in (LOW, HIGH, HIGH_DOUBLE_RATE, NTSC, SILENT, HEVC, AD, VP9, AV1)}


@cache
def segment_kbps(clip: Clip) -> list[float]:
    """Returns the true video bitrate of each of the clip's segments."""
    frame_sizes = _packet_sizes(clip, "video")
    bitrates = []
    for first in range(0, len(frame_sizes), clip.frames_per_segment):
        sizes = frame_sizes[first : first + clip.frames_per_segment]
        bitrates.append(float(sum(sizes) * 8 / 1000 * clip.fps / len(sizes)))
    return bitrates


@cache
def audio_kbps(clip: Clip) -> float:
    """Returns the true mean bitrate of the clip's sound."""
    return sum(_packet_sizes(clip, "audio")) * 8 / 1000 / clip.seconds


def _packet_sizes(clip: Clip, kind: str) -> list[int]:
    with av.open(str(clip.file)) as container:
        return [packet.size for packet in container.demux(**{kind: 0}) if packet.size]


def _encode(clip: Clip, file: Path) -> None:
    encoder, options = _ENCODERS[clip.codec]
    keyframes = {"g": str(clip.frames_per_segment), "keyint_min": str(clip.frames_per_segment)}
    with av.open(str(file), "w") as output:
        video = cast(av.VideoStream, output.add_stream(encoder, rate=clip.fps, options=options | keyframes))
        video.codec_context.width = clip.width
        video.codec_context.height = clip.height
        video.codec_context.pix_fmt = "yuv420p"
        video.codec_context.bit_rate = clip.kbps * 1000
        packets = []
        if clip.audio:
            audio = cast(av.AudioStream, output.add_stream(clip.audio, rate=48_000, layout="stereo"))
            packets += _encode_noise(clip, audio)
        packets += _encode_pictures(clip, video)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))


def _encode_noise(clip: Clip, audio: av.AudioStream) -> list[Any]:
    audio.codec_context.bit_rate = 96_000
    packets = []
    for samples in generate_frames("anoisesrc", f"color=pink:amplitude=0.1:seed=1:duration={clip.seconds}"):
        packets += audio.encode(samples)
    return packets + audio.encode()


def _encode_pictures(clip: Clip, video: av.VideoStream) -> list[Any]:
    pattern = f"size={clip.width}x{clip.height}:rate={clip.fps}:duration={clip.seconds}"
    packets = []
    for number, picture in enumerate(generate_frames("testsrc2", pattern)):
        planes = picture.to_ndarray().copy()
        luma = planes[: clip.height]
        chroma = planes[clip.height :].reshape(2, clip.height // 2, -1)
        barcode.paint(luma, clip.number, number)
        chroma[:, : clip.height // 16] = _NO_COLOUR  # The barcode's strip is black and white.
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        frame.pts = number
        frame.time_base = 1 / clip.fps
        packets += video.encode(frame)
    return packets + video.encode()
