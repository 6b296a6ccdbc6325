"""Provides the video that a ladder is encoded from: a synthetic test pattern, or the user's file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import av.filter

from collector.errors import PlanError
from collector.recorder.toml_tables import resolve_path

# Each pattern is a chain of FFmpeg filters, as (name, arguments). Noise is added before scaling up,
# so that the small rungs keep it too.
TEST_PATTERNS: dict[str, tuple[tuple[str, str], ...]] = {
    "calm": (("testsrc2", "size=320x180"), ("scale", "1920:1080")),
    "moderate": (
        ("testsrc2", "size=640x360"),
        ("noise", "alls=14:allf=t:all_seed=1:enable='lt(mod(t+9,14),5)'"),
        ("scale", "1920:1080"),
    ),
    "busy": (("testsrc2", "size=640x360"), ("noise", "alls=24:allf=t:all_seed=1"), ("scale", "1920:1080")),
}
_MAX_FPS = 30
_NTSC_DENOMINATOR = 1001  # as in 30000/1001 frames a second


@dataclass(frozen=True)
class SourceVideo:
    """A test pattern or a video file that can be encoded as a ladder.

    Attributes:
        name: A key of TEST_PATTERNS, or the file's name.
        file: The user's video, or None for a test pattern.
        fps: The frame rate to encode at.
        file_version: The file's size and modification time, so that a changed file is encoded again.
        seconds: The video's length. A test pattern never ends.
    """

    name: str
    file: Path | None = None
    width: int = 1920
    height: int = 1080
    fps: Fraction = Fraction(_MAX_FPS)
    file_version: tuple[int, int] | None = None
    seconds: float = math.inf

    def frames(self) -> Iterator[av.VideoFrame]:
        """Yields the decoded frames from the start."""
        if self.file is None:
            (source, size), *filters = TEST_PATTERNS[self.name]
            yield from generate_frames(source, f"{size}:rate={self.fps}", *filters)
            return
        with _open_without_network(self.file) as container:
            yield from container.decode(video=0)


def choose_content(name: str, folder: Path = Path()) -> SourceVideo:
    """Returns the test pattern called `name`, or else the video at that path, relative to `folder`.

    Raises:
        PlanError: There is no such pattern or file, or the file is not a video.
    """
    if name.lower() in TEST_PATTERNS:
        return SourceVideo(name.lower())
    file = resolve_path(folder, name).absolute()
    if not file.is_file():
        raise PlanError(f"the content {name!r} is neither a file nor one of {', '.join(TEST_PATTERNS)}")
    try:
        return _describe_file(file)
    except av.FFmpegError as error:
        raise PlanError(f"{file} cannot be read as a video: {error.strerror}") from error


def generate_frames(source: str, arguments: str, *filters: tuple[str, str]) -> Iterator[Any]:
    """Yields the video or audio frames that an FFmpeg source filter makes, passed through `filters`."""
    graph = av.filter.Graph()
    nodes = [graph.add(source, arguments), *(graph.add(*step) for step in filters)]
    is_audio = source.startswith("a")  # FFmpeg's convention, as in anoisesrc
    sink = graph.add("abuffersink" if is_audio else "buffersink")
    graph.link_nodes(*nodes, sink).configure()
    while True:
        try:
            yield graph.pull()
        except av.EOFError:
            return


def _describe_file(file: Path) -> SourceVideo:
    with _open_without_network(file) as container:
        stream = next(iter(container.streams.video), None)
        decoder = stream.codec_context if stream else None
        if not (stream and decoder and decoder.width and stream.average_rate and container.duration):
            raise PlanError(f"{file} holds no video")
        file_fps = Fraction(stream.average_rate.numerator, stream.average_rate.denominator)
        # A faster video keeps every n-th frame, so that 50 frames a second become 25.
        frame_step = max(math.ceil(round(file_fps) / _MAX_FPS), 1)
        status = file.stat()
        return SourceVideo(
            name=file.name,
            file=file,
            width=decoder.width,
            height=decoder.height,
            fps=(file_fps / frame_step).limit_denominator(_NTSC_DENOMINATOR),
            file_version=(status.st_size, status.st_mtime_ns),
            seconds=container.duration / av.time_base,
        )


def _open_without_network(file: Path) -> av.container.InputContainer:
    """Opens a video. If the file is really a playlist, FFmpeg may not fetch the URLs in it."""
    return av.open(str(file), options={"protocol_whitelist": "file"})
