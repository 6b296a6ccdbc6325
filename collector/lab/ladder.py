"""Encodes a content as a bitrate ladder: fMP4 segments with a DASH manifest and HLS playlists."""

import contextlib
import hashlib
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import av.filter

from collector.errors import PlanError, ProbeError
from collector.lab import contents
from collector.lab.contents import SourceVideo, generate
from collector.recorder.cache import cache_folder, cache_path

DASH_MANIFEST = "manifest.mpd"
HLS_MANIFEST = "master.m3u8"
SEGMENT_S = 2
# Each lies inside the bitrates for which P.1203 was validated.
DEFAULT_RUNGS = ("416x234@150", "640x360@400", "864x486@750", "1280x720@1800", "1920x1080@4500")
_CRF = 38
_BUFFER_S = 30
_SAMPLE_RATE = 48_000


@dataclass(frozen=True)
class Rung:
    width: int
    height: int
    kbps: int


@dataclass(frozen=True)
class Ladder:
    """With a `crf`, a rung's rate is a ceiling, and the content takes what it needs for that quality."""

    rungs: tuple[Rung, ...]
    seconds: int
    content: SourceVideo = SourceVideo("calm")  # noqa: RUF009 - it is frozen
    audio_kbps: int = 128
    crf: int | None = None


def parse_rungs(texts: Sequence[str]) -> tuple[Rung, ...]:
    """Each as 1280x720@1800, in kbit/s."""
    rungs = []
    for text in texts:
        found = re.fullmatch(r"\s*(\d{2,4})\s*[xX]\s*(\d{2,4})\s*@\s*(\d{2,5})\s*", text)
        if not found:
            raise PlanError(f"a rung is written as 1280x720@1800, in kbit/s, and not as {text!r}")
        rung = Rung(*map(int, found.groups()))
        if (
            rung.width % 2
            or rung.height % 2
            or not (0 < rung.width * rung.height <= 3840 * 2160 and rung.kbps)
        ):
            raise PlanError(f"the rung {text} needs even sides, at most 3840x2160, and a rate")
        rungs.append(rung)
    if not 1 <= len(rungs) <= 12:
        raise PlanError("a ladder has 1 to 12 rungs")
    if len({Fraction(rung.width, rung.height) for rung in rungs}) > 1:  # FFmpeg's DASH muxer demands it
        raise PlanError("all rungs need exactly one shape: for 16:9, such as 416x234, 864x486 or 1280x720")
    return tuple(sorted(rungs, key=lambda rung: rung.kbps))


def lab_ladder(rungs: tuple[Rung, ...], content: SourceVideo, watched_s: float) -> Ladder:
    """Longer than is watched, for players to buffer. A rung larger than the content would score too well."""
    if content.seconds < watched_s - 0.5:
        raise PlanError(
            f"{content.name} lasts {content.seconds:.0f} s, less than the {watched_s:g} seconds to watch"
        )
    fitting = tuple(rung for rung in rungs if rung.width <= content.width or rung.height <= content.height)
    if not fitting:
        raise PlanError(f"{content.name} is smaller than every rung, at {content.width}x{content.height}")
    return Ladder(fitting, _BUFFER_S + 30 * math.ceil(watched_s / 30 - 0.2), content, audio_kbps=96, crf=_CRF)


def cached_ladder(ladder: Ladder, on_progress: Callable[[float], None] = lambda share: None) -> Path:
    """The folder of the encoded ladder, encoding it first where the cache lacks it."""
    try:
        return cache_folder(
            _cache_name(ladder),
            lambda folder: _encode(ladder, folder, on_progress),
        )
    except av.FFmpegError as error:
        raise ProbeError(f"{ladder.content.name} could not be encoded: {error.strerror}") from error


def is_cached(ladder: Ladder) -> bool:
    return cache_path(_cache_name(ladder)).is_dir()


def _cache_name(ladder: Ladder) -> str:
    code = Path(__file__).read_bytes() + Path(contents.__file__).read_bytes()
    return f"ladder-{hashlib.sha256(repr(ladder).encode() + code).hexdigest()[:16]}"


def _encode(ladder: Ladder, folder: Path, on_progress: Callable[[float], None]) -> None:
    options = {
        "seg_duration": str(SEGMENT_S),
        "hls_playlist": "1",
        "adaptation_sets": "id=0,streams=v id=1,streams=a",
        "init_seg_name": "init-$RepresentationID$.mp4",
        "media_seg_name": "segment-$RepresentationID$-$Number$.m4s",
    }
    with av.open(str(folder / DASH_MANIFEST), "w", format="dash", options=options) as output:
        fps = ladder.content.fps
        videos = [_video_stream(output, rung, ladder) for rung in ladder.rungs]
        audio = output.add_stream("aac", rate=_SAMPLE_RATE, layout="stereo")
        audio.codec_context.bit_rate = ladder.audio_kbps * 1000
        # Noise, because the encoder spends far less than its target on a tone.
        sound = generate("anoisesrc", f"color=pink:amplitude=0.1:seed=1:duration={ladder.seconds}")
        sound_s = 0.0
        for number, whole in enumerate(islice(_framed(ladder), round(ladder.seconds * fps))):
            for stream in videos:
                picture = whole.reformat(stream.codec_context.width, stream.codec_context.height)
                picture.pts, picture.time_base = number, 1 / fps
                picture.pict_type = av.video.frame.PictureType.NONE
                output.mux(stream.encode(picture))
            while sound_s <= (number + 1) / fps and (samples := next(sound, None)):
                sound_s = samples.time
                output.mux(audio.encode(samples))
            on_progress(float(number / fps / ladder.seconds))
        for stream in videos:
            output.mux(stream.encode())
        output.mux(audio.encode())
    if ladder.crf:
        _declare_peaks(folder, ladder)


def _declare_peaks(folder: Path, ladder: Ladder) -> None:
    """Players choose by the declared rate, which a packager takes from the largest segment."""
    peaks = [
        max(file.stat().st_size for file in folder.glob(f"segment-{number}-*")) * 8 // SEGMENT_S
        for number in range(len(ladder.rungs) + 1)
    ]
    for name, pattern, rates in (
        (DASH_MANIFEST, r'(?<= bandwidth=")\d+', iter(peaks)),
        (HLS_MANIFEST, r"(?<=:BANDWIDTH=)\d+", (video + peaks[-1] for video in peaks)),
    ):
        first, *rest = re.split(pattern, (folder / name).read_text())
        (folder / name).write_text(first + "".join(f"{next(rates)}{text}" for text in rest))


def _framed(ladder: Ladder) -> Iterator[av.VideoFrame]:
    """The content at a steady frame rate in the largest rung's frame, with bars where its shape differs."""
    size = "{0.width}:{0.height}".format(max(ladder.rungs, key=lambda rung: rung.width))
    steps = (
        ("fps", str(ladder.content.fps)),
        ("scale", f"{size}:force_original_aspect_ratio=decrease:force_divisible_by=2"),
        ("format", "yuv420p"),
        ("pad", f"{size}:-1:-1"),
        ("setsar", "1"),
    )
    graph = av.filter.Graph()
    for number, picture in enumerate(ladder.content.pictures()):
        if number == 0:
            source = graph.add_buffer(
                width=picture.width, height=picture.height, format=picture.format, time_base=picture.time_base
            )
            graph.link_nodes(
                source, *(graph.add(*step) for step in steps), graph.add("buffersink")
            ).configure()
        graph.vpush(picture)
        with contextlib.suppress(av.BlockingIOError):
            while True:
                yield graph.vpull()


def _video_stream(output: av.container.OutputContainer, rung: Rung, ladder: Ladder) -> av.VideoStream:
    keyframes = round(SEGMENT_S * ladder.content.fps)
    settings = f"keyint={keyframes}:scenecut=0:vbv-maxrate={rung.kbps}:vbv-bufsize={rung.kbps}"
    options = {"preset": "ultrafast", "x264-params": settings}
    if ladder.crf:  # with one thread every encoding is the same, so that a campaign can go on elsewhere
        options |= {"crf": str(ladder.crf), "threads": "1", "x264-params": f"{settings}:vbv-init=0.3"}
    stream = output.add_stream("libx264", rate=ladder.content.fps, options=options)
    encoder = stream.codec_context
    encoder.width, encoder.height, encoder.pix_fmt = rung.width, rung.height, "yuv420p"
    encoder.bit_rate = rung.kbps * 1000
    return stream
