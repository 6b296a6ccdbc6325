"""Joins what the page, the media log and the downloads say of a video into its record."""

from collections.abc import Sequence
from dataclasses import replace

from collector.media.appends import Append, appended_chunks
from collector.media.downloads import Download, address
from collector.media.hls import hls_chunks, is_playlist
from collector.media.progressive import progressive_chunks
from collector.media.samples import MediaError
from collector.recorder.capture.media_log import MediaLog
from storage.recording import Chunk, Delivery, Video

# A whole file's index is downloaded at once; this much beyond what was played is worth keeping.
_MARGIN_S = 60.0


def complete_video(
    video: Video, appends: Sequence[Append], downloads: Sequence[Download], log: MediaLog
) -> Video:
    source = video.source
    if source is None:
        return video
    loaded_s = video.events[0].time_s
    pieces = [download for download in downloads if address(download.url) == address(source)]
    delivery: Delivery = "progressive"
    chunks: list[Chunk] = []
    unread = None
    try:
        if not source.startswith("http"):
            delivery = "mse"
            chunks, unread = appended_chunks(appends)
        elif any(map(is_playlist, pieces)):
            delivery = "hls"
            chunks, unread = hls_chunks(source, downloads, log.hls_segments(source, loaded_s))
        else:
            shown = [frame.media_time_s for frame in video.frames] or [0.0]
            first_s, last_s = min(shown) - _MARGIN_S, max(shown) + _MARGIN_S
            chunks = [
                c
                for c in progressive_chunks(pieces)
                if first_s < c.start_s + c.duration_s and c.start_s < last_s
            ]
    except MediaError as error:
        unread = str(error)
    return replace(
        video,
        source=source.partition("#")[0],
        delivery=delivery,
        underflows=log.underflows(source, loaded_s),
        chunks=tuple(chunks),
        has_audio=log.has_audio(source, loaded_s),
        unread=unread,
    )
