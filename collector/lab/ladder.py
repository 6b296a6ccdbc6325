"""Encodes a source video as a bitrate ladder: fMP4 segments with a DASH manifest and HLS playlists."""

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
from collector.lab import contents, encoders
from collector.lab.contents import SourceVideo, generate_frames
from collector.lab.encoders import ENCODERS, QP_RANGES, choose_encoder
from collector.lab.encoders import Rung as Rung
from collector.recorder.cache import cache_folder, cache_path

DASH_MANIFEST = "manifest.mpd"
HLS_MANIFEST = "master.m3u8"
SEGMENT_S = 2
# Each lies inside the bitrates for which P.1203 was validated.
DEFAULT_RUNGS = ("416x234@150", "640x360@400", "864x486@750", "1280x720@1800", "1920x1080@4500")

_RUNG = re.compile(
    r"(?P<width>\d{2,4})x(?P<height>\d{2,4})@(?:(?P<kbps>\d{2,5})|qp(?P<qp>\d{1,3}))(?::(?P<codec>\w+))?"
)
_MAX_RUNGS = 12
_MAX_PIXELS = 3840 * 2160
_LAB_CRF = 38
_LAB_AUDIO_KBPS = 96
_SAMPLE_RATE_HZ = 48_000
# A ladder is longer than what is watched, so that the player can fill its buffer.
_BUFFER_S = 30
# Its length goes up in steps, so that sessions of similar length share one encoding.
_LENGTH_STEP_S = 30
_STEP_OVERRUN_SHARE = 0.2  # of a step, which may come out of the buffer


@dataclass(frozen=True)
class Ladder:
    """Everything that decides how a video is encoded.

    Attributes:
        crf: x264's constant rate factor. With one, a rung's bitrate is only a ceiling, and the content
            takes what it needs for that quality. Without one, the bitrate is the encoder's target.
            A rung that names its codec does not use it.
    """

    rungs: tuple[Rung, ...]
    seconds: int
    content: SourceVideo = SourceVideo("calm")  # noqa: RUF009 - it is frozen
    audio_kbps: int = 128
    crf: int | None = None


def parse_rungs(texts: Sequence[str]) -> tuple[Rung, ...]:
    """Parses rungs and returns them from the lowest bitrate up.

    A rung is "1280x720@1800" in kbit/s, or "1280x720@qp30" at a fixed QP. It may end in a codec, as ":av1".
    """
    rungs = [_parse_rung(text) for text in texts]
    if not 1 <= len(rungs) <= _MAX_RUNGS:
        raise PlanError(f"a ladder has 1 to {_MAX_RUNGS} rungs")
    aspect_ratios = {Fraction(rung.width, rung.height) for rung in rungs}
    if len(aspect_ratios) > 1:  # FFmpeg's DASH muxer refuses that
        raise PlanError("all rungs need exactly one shape: for 16:9, such as 416x234, 864x486 or 1280x720")
    if len({(rung.codec, rung.qp is None) for rung in rungs}) > 1:
        raise PlanError("all rungs of a ladder need the same codec, and either all or none a fixed QP")
    if rungs[0].qp is not None:
        return tuple(sorted(rungs, key=lambda rung: (rung.width, -(rung.qp or 0))))
    return tuple(sorted(rungs, key=lambda rung: rung.kbps))


def lab_ladder(rungs: tuple[Rung, ...], content: SourceVideo, watched_s: float) -> Ladder:
    """Returns the ladder for a lab session that watches `content` for `watched_s`.

    Rungs larger than the content are left out, because a picture that was scaled up would score too well.

    Raises:
        PlanError: The content is too short, or smaller than every rung.
    """
    if content.seconds < watched_s - 0.5:
        raise PlanError(
            f"{content.name} lasts {content.seconds:.0f} s, less than the {watched_s:g} seconds to watch"
        )
    fitting = tuple(rung for rung in rungs if rung.width <= content.width or rung.height <= content.height)
    if not fitting:
        raise PlanError(f"{content.name} is smaller than every rung, at {content.width}x{content.height}")
    length_steps = math.ceil(watched_s / _LENGTH_STEP_S - _STEP_OVERRUN_SHARE)
    seconds = _BUFFER_S + length_steps * _LENGTH_STEP_S
    return Ladder(fitting, seconds, content, audio_kbps=_LAB_AUDIO_KBPS, crf=_LAB_CRF)


def cached_ladder(ladder: Ladder, on_progress: Callable[[float], None] = lambda share: None) -> Path:
    """Returns the folder of the encoded ladder, and encodes it first if the cache lacks it.

    `on_progress` is called with the share that has been encoded, from 0 to 1.
    """
    try:
        return cache_folder(_cache_name(ladder), lambda folder: _encode(ladder, folder, on_progress))
    except av.FFmpegError as error:
        raise ProbeError(f"{ladder.content.name} could not be encoded: {error.strerror}") from error


def is_cached(ladder: Ladder) -> bool:
    """Returns whether the ladder has been encoded already."""
    return cache_path(_cache_name(ladder)).is_dir()


def _parse_rung(text: str) -> Rung:
    match = _RUNG.fullmatch(re.sub(r"\s*([x@:])\s*", r"\1", text.lower().strip()))
    if not match:
        raise PlanError(
            "a rung is written as 1280x720@1800, in kbit/s, or as 1280x720@qp30, with an optional codec"
            f" such as :av1 after it, and not as {text!r}"
        )
    width, height, kbps = int(match["width"]), int(match["height"]), int(match["kbps"] or 0)
    has_even_sides = width % 2 == 0 and height % 2 == 0
    if not (has_even_sides and 0 < width * height <= _MAX_PIXELS and (kbps > 0 or match["qp"])):
        raise PlanError(f"the rung {text} needs even sides, at most 3840x2160, and a rate")
    codec = match["codec"]
    if codec and codec not in ENCODERS:
        raise PlanError(f"the codec of the rung {text} must be one of {', '.join(ENCODERS)}")
    if codec and ENCODERS[codec] not in av.codecs_available:
        raise PlanError(f"the rung {text} needs {ENCODERS[codec]}, which this build of PyAV lacks")
    if not match["qp"]:
        return Rung(width, height, kbps, codec)
    codec, qp = codec or "h264", int(match["qp"])
    low, high = QP_RANGES[codec]
    if not low <= qp <= high:
        raise PlanError(f"the QP of the rung {text} must be from {low} to {high} for {codec}")
    return Rung(width, height, 0, codec, qp)


def _cache_name(ladder: Ladder) -> str:
    """Returns a name that changes with the ladder's settings, and with the code that encodes it."""
    code = b"".join(Path(file).read_bytes() for file in (__file__, contents.__file__, encoders.__file__))
    digest = hashlib.sha256(repr(ladder).encode() + code).hexdigest()
    return f"ladder-{digest[:16]}"


def _encode(ladder: Ladder, folder: Path, on_progress: Callable[[float], None]) -> None:
    muxer_options = {
        "seg_duration": str(SEGMENT_S),
        "hls_playlist": "1",
        "dash_segment_type": "mp4",  # VP9 would otherwise go into WebM, which HLS does not allow.
        "adaptation_sets": "id=0,streams=v id=1,streams=a",
        "init_seg_name": "init-$RepresentationID$.mp4",
        "media_seg_name": "segment-$RepresentationID$-$Number$.m4s",
    }
    fps = ladder.content.fps
    frames = islice(normalized_frames(ladder), round(ladder.seconds * fps))
    # The sound is noise, because the encoder spends far less than its target on a tone.
    noise = generate_frames("anoisesrc", f"color=pink:amplitude=0.1:seed=1:duration={ladder.seconds}")
    with av.open(str(folder / DASH_MANIFEST), "w", format="dash", options=muxer_options) as output:
        video_streams = [_add_video_stream(output, rung, ladder) for rung in ladder.rungs]
        audio_stream = output.add_stream("aac", rate=_SAMPLE_RATE_HZ, layout="stereo")
        audio_stream.codec_context.bit_rate = ladder.audio_kbps * 1000
        audio_s = 0.0
        for number, frame in enumerate(frames):
            for stream in video_streams:
                scaled = frame.reformat(stream.codec_context.width, stream.codec_context.height)
                scaled.pts = number
                scaled.time_base = 1 / fps
                scaled.pict_type = av.video.frame.PictureType.NONE  # the encoder places the keyframes
                output.mux(stream.encode(scaled))
            frame_end_s = (number + 1) / fps
            while audio_s <= frame_end_s and (samples := next(noise, None)):
                audio_s = samples.time
                output.mux(audio_stream.encode(samples))
            on_progress(float(number / fps / ladder.seconds))
        # Encoding nothing flushes an encoder.
        for stream in video_streams:
            output.mux(stream.encode())
        output.mux(audio_stream.encode())
    if ladder.crf:
        _declare_peak_bitrates(folder, ladder)


def _add_video_stream(output: av.container.OutputContainer, rung: Rung, ladder: Ladder) -> av.VideoStream:
    frames_per_segment = round(SEGMENT_S * ladder.content.fps)
    name, options = choose_encoder(rung, frames_per_segment, ladder.crf)
    stream = output.add_stream(name, rate=ladder.content.fps, options=options)
    assert isinstance(stream, av.VideoStream)
    encoder = stream.codec_context
    encoder.width = rung.width
    encoder.height = rung.height
    encoder.pix_fmt = "yuv420p"
    encoder.bit_rate = rung.kbps * 1000
    if rung.codec == "h265":
        encoder.codec_tag = "hvc1"  # the only one that HLS allows
    return stream


def normalized_frames(ladder: Ladder) -> Iterator[av.VideoFrame]:
    """Yields the content at a steady frame rate and the largest rung's size, with bars if it needs them."""
    largest = max(ladder.rungs, key=lambda rung: rung.width)
    size = f"{largest.width}:{largest.height}"
    filters = (
        ("fps", str(ladder.content.fps)),
        ("scale", f"{size}:force_original_aspect_ratio=decrease:force_divisible_by=2"),
        ("format", "yuv420p"),
        ("pad", f"{size}:-1:-1"),
        ("setsar", "1"),
    )
    graph = av.filter.Graph()
    for number, frame in enumerate(ladder.content.frames()):
        if number == 0:  # only a frame tells the format of the graph's input
            source = graph.add_buffer(
                width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base
            )
            nodes = [graph.add(*step) for step in filters]
            graph.link_nodes(source, *nodes, graph.add("buffersink")).configure()
        graph.vpush(frame)
        with contextlib.suppress(av.BlockingIOError):  # the graph needs the next frame
            while True:
                yield graph.vpull()


def _declare_peak_bitrates(folder: Path, ladder: Ladder) -> None:
    """Rewrites each rendition's declared bitrate to that of its largest segment, as a packager does.

    Players choose by the declared bitrate, and with a constant rate factor the rung's own may be far higher.
    """
    video_bps = [_peak_bps(folder, number) for number in range(len(ladder.rungs))]
    audio_bps = _peak_bps(folder, len(ladder.rungs))
    _replace_numbers(folder / DASH_MANIFEST, r'(?<= bandwidth=")\d+', [*video_bps, audio_bps])
    # An HLS variant's BANDWIDTH includes its audio.
    _replace_numbers(folder / HLS_MANIFEST, r"(?<=:BANDWIDTH=)\d+", [bps + audio_bps for bps in video_bps])


def _peak_bps(folder: Path, stream_number: int) -> int:
    largest_bytes = max(file.stat().st_size for file in folder.glob(f"segment-{stream_number}-*"))
    return largest_bytes * 8 // SEGMENT_S


def _replace_numbers(file: Path, pattern: str, numbers: Sequence[int]) -> None:
    remaining = iter(numbers)
    file.write_text(re.sub(pattern, lambda _: str(next(remaining)), file.read_text()))
