"""Reads the media that a player appended through Media Source Extensions, as chunks (runs of frames)."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from collector.media.mp4.fragments import MAX_CHUNK_S, FragmentReader
from collector.media.mse.append_window import AppendWindow
from collector.media.mse.bare_audio import read_bare_audio
from collector.media.mse.byte_stream import Append, ByteStream, MediaSegment
from collector.media.mse.mpeg_ts import read_mpeg_ts
from collector.media.mse.webm import read_webm
from collector.media.samples import MediaError
from storage.recording import Chunk

__all__ = ["Append", "appended_chunks"]


def appended_chunks(appends: Sequence[Append]) -> tuple[list[Chunk], str | None]:
    """Returns the chunks that reached the buffers, and the first reason, if any, why media is missing."""
    if not appends:
        return [], "the video does not come from a file, a playlist or Media Source Extensions"
    by_buffer = defaultdict(list)
    for append in appends:
        by_buffer[append.buffer].append(append)
    chunks: list[Chunk] = []
    errors: list[str] = []
    for buffer_appends in by_buffer.values():
        for container, run in groupby(buffer_appends, lambda append: append.container):
            if container not in _READERS:
                errors.append(f"the player appended {container}, which is not MP4, MPEG-TS, WebM, AAC or MP3")
                continue
            stream, window = ByteStream(list(run)), AppendWindow()
            for segment in _READERS[container](stream):
                if isinstance(segment, MediaError):
                    errors.append(str(segment))
                else:
                    chunks += _segment_chunks(segment, stream, window)
    return chunks, errors[0] if errors else None


def _segment_chunks(segment: MediaSegment, stream: ByteStream, window: AppendWindow) -> Iterator[Chunk]:
    first_append, last_append = stream.append_at(segment.start), stream.append_at(segment.stop - 1)
    # One append can hold the end of an ad and the start of the content, so the majority of bytes decides.
    is_ad = stream.ad_bytes(segment.start, segment.stop) > (segment.stop - segment.start) / 2
    for samples in segment.tracks:
        for kept in window.keep(samples, last_append.window_s):
            for chunk in kept.chunks(first_append.time_s, MAX_CHUNK_S, rendition=segment.rendition):
                yield replace(chunk, ad=is_ad)


def _read_mp4(stream: ByteStream) -> Iterator[MediaSegment | MediaError]:
    """Reads each append alone, since our script in the page passes on only whole index boxes."""
    reader = FragmentReader()
    for append, start in zip(stream.appends, stream.append_starts, strict=False):
        try:
            tracks = reader.read(append.read())
        except MediaError as error:
            yield error
            continue
        if tracks:
            yield stream.media_segment(start, start + append.size, tracks, reader.headers_read)


# The keys are the subtypes of source buffers' MIME types. A reader yields its errors and does not raise
# them, so that it can go on after a corrupt part.
_READERS: dict[str, Callable[[ByteStream], Iterator[MediaSegment | MediaError]]] = {
    "mp4": _read_mp4,
    "webm": read_webm,
    "mp2t": read_mpeg_ts,
    "aac": read_bare_audio,
    "mpeg": read_bare_audio,
}
