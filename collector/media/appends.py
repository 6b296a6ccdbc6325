"""Reads the media that a player appended through Media Source Extensions, as chunks (runs of frames)."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from collector.media.mp4 import boxes, excerpts
from collector.media.mp4.fragments import MAX_CHUNK_S, FragmentReader
from collector.media.mse.append_window import AppendWindow
from collector.media.mse.bare_audio import read_bare_audio
from collector.media.mse.byte_stream import Append, ByteStream, MediaSegment
from collector.media.mse.mpeg_ts import read_mpeg_ts
from collector.media.mse.webm import read_webm
from collector.media.qp.reader import QpReader
from collector.media.samples import MediaError
from storage.recording import Chunk

__all__ = ["Append", "appended_chunks"]


def appended_chunks(appends: Sequence[Append], qp: QpReader | None = None) -> tuple[list[Chunk], str | None]:
    """Returns the chunks that reached the buffers, and the first reason, if any, why media is missing.

    With `qp`, the video chunks get their quantisers.
    """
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
            for segment in _READERS[container](stream, qp):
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


def _read_mp4(stream: ByteStream, qp: QpReader | None) -> Iterator[MediaSegment | MediaError]:
    """Reads each append alone, since our script in the page passes on only whole index boxes."""
    reader = FragmentReader(qp)
    for start, data, frame_headers in _index_boxes(stream):
        try:
            tracks = reader.read(data, frame_headers)
        except MediaError as error:
            yield error
            continue
        if tracks:
            yield stream.media_segment(start, start + len(data), tracks, reader.headers_read)


def _index_boxes(stream: ByteStream) -> Iterator[tuple[int, bytes, list[bytes]]]:
    """Yields each index box's position and bytes, with the boxes of frame headers that follow it."""
    latest: tuple[int, bytes, list[bytes]] = (0, b"", [])
    for start, stop in pairwise(stream.append_starts):
        data = stream.read(start, stop)
        if data[4:8] == excerpts.BOX_TYPE:
            latest[2].extend(boxes.find_all(data, excerpts.BOX_TYPE))
        else:
            yield latest
            latest = (start, data, [])
    yield latest


# The keys are the subtypes of source buffers' MIME types. A reader yields its errors and does not raise
# them, so that it can go on after a corrupt part.
_READERS: dict[str, Callable[[ByteStream, QpReader | None], Iterator[MediaSegment | MediaError]]] = {
    "mp4": _read_mp4,
    "webm": read_webm,
    "mp2t": read_mpeg_ts,
    "aac": lambda stream, _: read_bare_audio(stream),
    "mpeg": lambda stream, _: read_bare_audio(stream),
}
