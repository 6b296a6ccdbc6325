"""What a ladder shows: one of our test sources, or the user's video."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import av.filter

from collector.errors import PlanError
from collector.recorder.toml_tables import user_path

# Each is a chain of FFmpeg's filters. Grain is added before scaling up, so that small rungs keep it too.
SOURCES: dict[str, tuple[tuple[str, str], ...]] = {
    "calm": (("testsrc2", "size=320x180"), ("scale", "1920:1080")),
    "moderate": (
        ("testsrc2", "size=640x360"),
        ("noise", "alls=14:allf=t:all_seed=1:enable='lt(mod(t+9,14),5)'"),
        ("scale", "1920:1080"),
    ),
    "busy": (("testsrc2", "size=640x360"), ("noise", "alls=24:allf=t:all_seed=1"), ("scale", "1920:1080")),
}
_MOST_FPS = 30


@dataclass(frozen=True)
class SourceVideo:
    """`stamp` changes when the file does."""

    name: str
    file: Path | None = None
    width: int = 1920
    height: int = 1080
    fps: Fraction = Fraction(_MOST_FPS)
    stamp: tuple[int, int] | None = None
    seconds: float = math.inf

    def pictures(self) -> Iterator[av.VideoFrame]:
        if self.file is None:
            (source, size), *filters = SOURCES[self.name]
            yield from generate(source, f"{size}:rate={self.fps}", *filters)
            return
        with _open(self.file) as container:
            yield from container.decode(video=0)


def choose_content(name: str, folder: Path = Path()) -> SourceVideo:
    """A test source's name, or a file's path from `folder`."""
    if name.lower() in SOURCES:
        return SourceVideo(name.lower())
    file = (user_path(folder, name)).absolute()
    if not file.is_file():
        raise PlanError(f"the content {name!r} is neither a file nor one of {', '.join(SOURCES)}")
    try:
        with _open(file) as container:
            stream = next(iter(container.streams.video), None)
            decoder = stream.codec_context if stream else None
            if not (stream and decoder and decoder.width and stream.average_rate and container.duration):
                raise PlanError(f"{file} holds no video")
            rate = Fraction(stream.average_rate.numerator, stream.average_rate.denominator)
            fps = rate / max(math.ceil(round(rate) / _MOST_FPS), 1)
            stamp = (file.stat().st_size, file.stat().st_mtime_ns)
            picture = decoder.width, decoder.height, fps.limit_denominator(1001)
            return SourceVideo(file.name, file, *picture, stamp, container.duration / av.time_base)
    except av.FFmpegError as error:
        raise PlanError(f"{file} cannot be read as a video: {error.strerror}") from error


def generate(source: str, arguments: str, *filters: tuple[str, str]) -> Iterator[Any]:
    """The frames of one of FFmpeg's source filters."""
    graph = av.filter.Graph()
    sink = "abuffersink" if source.startswith("a") else "buffersink"
    graph.link_nodes(
        *(graph.add(*node) for node in ((source, arguments), *filters)), graph.add(sink)
    ).configure()
    while True:
        try:
            yield graph.pull()
        except av.EOFError:
            return


def _open(file: Path) -> av.container.InputContainer:
    """A playlist among the user's files must not make us fetch what it names."""
    return av.open(str(file), options={"protocol_whitelist": "file"})
