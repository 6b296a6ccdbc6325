"""Joins what the page, the media log and the downloads say of each video into its record."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal
from urllib.parse import urldefrag

from collector.capture.clock import Clock
from collector.capture.media_log import MediaLog
from collector.capture.page_log import Loading
from collector.capture.redact import redact_url
from collector.capture.reports import AppendReport
from collector.media.downloads import Download
from collector.media.fragments import LONGEST_CHUNK_S, FragmentReader
from collector.media.hls import hls_chunks, is_playlist
from collector.media.progressive import progressive_chunks
from collector.media.samples import MediaError
from storage.recording import Chunk, Video

# A whole file's index is downloaded at once; this much beyond what was played is worth keeping.
_MARGIN_S = 60.0


def build_video(
    loading: Loading,
    appends: Sequence[AppendReport],
    downloads: Sequence[Download],
    log: MediaLog,
    clock: Clock,
) -> Video:
    pieces = [download for download in downloads if download.url == urldefrag(loading.source).url]
    delivery: Literal["mse", "hls", "progressive"] = "progressive"
    chunks: list[Chunk] = []
    unread = None
    try:
        if loading.source.startswith("blob:") or not loading.source:
            delivery = "mse"
            chunks, unread = appended_chunks(appends, clock)
        elif any(map(is_playlist, pieces)):
            delivery = "hls"
            chunks, unread = hls_chunks(loading.source, downloads)
        else:
            shown = [frame.media_time_s for frame in loading.frames] or [0.0]
            first_s, last_s = min(shown) - _MARGIN_S, max(shown) + _MARGIN_S
            chunks = [
                c
                for c in progressive_chunks(pieces)
                if first_s < c.start_s + c.duration_s and c.start_s < last_s
            ]
    except MediaError as error:
        unread = str(error)
    loaded_s = loading.events[0].time_s
    return Video(
        element=loading.element.number,
        source=redact_url(loading.source),
        delivery=delivery,
        duration_s=loading.duration_s,
        events=tuple(loading.events),
        frames=tuple(loading.frames),
        underflows=log.underflows(loading.source, loaded_s),
        chunks=tuple(chunks),
        has_audio=log.has_audio(loading.source, loaded_s),
        unread=unread,
    )


def appended_chunks(appends: Sequence[AppendReport], clock: Clock) -> tuple[list[Chunk], str | None]:
    """The chunks, and why any append is missing from them."""
    readers: dict[int, FragmentReader] = defaultdict(FragmentReader)
    chunks: list[Chunk] = []
    unread = None if appends else "the player's appends were not seen, as happens when it runs in a worker"
    for append in appends:
        if "/mp4" not in append.type.lower():
            unread = unread or f"the player appends {append.type.partition(';')[0]}, and only MP4 is read"
        reader = readers[append.buffer]
        for box in append.boxes:
            try:
                for samples in reader.read(box):
                    time_s = clock.from_epoch(append.time)
                    chunks += samples.chunks(time_s, LONGEST_CHUNK_S, append.offset, reader.headers_read)
            except MediaError as error:
                unread = unread or str(error)
    return chunks, unread
