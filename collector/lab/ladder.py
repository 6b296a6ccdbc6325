"""Encodes a test pattern as a bitrate ladder: fMP4 segments with a DASH manifest and HLS playlists."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import av.filter

from collector.cache import cache_folder

DASH_MANIFEST = "manifest.mpd"
HLS_MANIFEST = "master.m3u8"
SEGMENT_S = 2
_SAMPLE_RATE = 48_000


@dataclass(frozen=True)
class Rung:
    width: int
    height: int
    kbps: int


@dataclass(frozen=True)
class Ladder:
    """The DASH muxer needs every rung to have exactly the same aspect ratio."""

    rungs: tuple[Rung, ...]
    seconds: int
    fps: Fraction = Fraction(30)
    audio_kbps: int = 128


def cached_ladder(ladder: Ladder, on_progress: Callable[[float], None] = lambda share: None) -> Path:
    """The folder of the encoded ladder, encoding it first where the cache lacks it."""
    recipe = repr(ladder).encode() + Path(__file__).read_bytes()
    return cache_folder(
        f"ladder-{hashlib.sha256(recipe).hexdigest()[:16]}",
        lambda folder: _encode(ladder, folder, on_progress),
    )


def _encode(ladder: Ladder, folder: Path, on_progress: Callable[[float], None]) -> None:
    options = {
        "seg_duration": str(SEGMENT_S),
        "hls_playlist": "1",
        "adaptation_sets": "id=0,streams=v id=1,streams=a",
        "init_seg_name": "init-$RepresentationID$.mp4",
        "media_seg_name": "segment-$RepresentationID$-$Number$.m4s",
    }
    with av.open(str(folder / DASH_MANIFEST), "w", format="dash", options=options) as output:
        videos = [_video_stream(output, rung, ladder.fps) for rung in ladder.rungs]
        audio = output.add_stream("aac", rate=_SAMPLE_RATE, layout="stereo")
        audio.bit_rate = ladder.audio_kbps * 1000
        patterns = [
            generate(
                "testsrc2", f"size={rung.width}x{rung.height}:rate={ladder.fps}:duration={ladder.seconds}"
            )
            for rung in ladder.rungs
        ]
        # Noise, because the encoder spends far less than its target on a tone.
        sound = generate("anoisesrc", f"color=pink:amplitude=0.1:seed=1:duration={ladder.seconds}")
        sound_s = 0.0
        for pictures in zip(*patterns, strict=True):
            now_s = pictures[0].time
            for stream, picture in zip(videos, pictures, strict=True):
                picture.pict_type = av.video.frame.PictureType.NONE
                output.mux(stream.encode(picture))
            while sound_s <= now_s + 1 / ladder.fps and (samples := next(sound, None)):
                sound_s = samples.time
                output.mux(audio.encode(samples))
            on_progress(now_s / ladder.seconds)
        for stream in videos:
            output.mux(stream.encode())
        output.mux(audio.encode())


def _video_stream(output: av.container.OutputContainer, rung: Rung, fps: Fraction) -> av.VideoStream:
    keyframes = round(SEGMENT_S * fps)
    settings = f"keyint={keyframes}:scenecut=0:vbv-maxrate={rung.kbps}:vbv-bufsize={rung.kbps}"
    stream = output.add_stream("libx264", rate=fps, options={"preset": "ultrafast", "x264-params": settings})
    stream.width, stream.height, stream.pix_fmt = rung.width, rung.height, "yuv420p"
    stream.bit_rate = rung.kbps * 1000
    return stream


def generate(source: str, arguments: str) -> Iterator[Any]:
    """The frames of one of FFmpeg's source filters."""
    graph = av.filter.Graph()
    sink = "abuffersink" if source.startswith("a") else "buffersink"
    graph.link_nodes(graph.add(source, arguments), graph.add(sink)).configure()
    while True:
        try:
            yield graph.pull()
        except av.EOFError:
            return
