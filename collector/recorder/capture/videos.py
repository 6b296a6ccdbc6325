"""Completes a `Video` from the page script's reports, the browser's media log and the downloads."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from collector.media.appends import Append, appended_chunks
from collector.media.downloads import Download, normalize_url
from collector.media.hls import hls_chunks, is_playlist
from collector.media.progressive import progressive_chunks
from collector.media.qp.reader import QpReader
from collector.media.samples import MediaError
from collector.recorder.capture.media_log import MediaLog
from storage.recording import Chunk, Delivery, Video

# A file's index describes all of it. Only the chunks within this time of what was played are kept.
_MARGIN_S = 60.0


def complete_video(
    video: Video, appends: Sequence[Append], downloads: Sequence[Download], media_log: MediaLog
) -> Video:
    """Returns `video` with its delivery, its chunks, its underflows and whether it has sound.

    Args:
        video: What the page script reported.
        appends: What a JavaScript player handed to this video through Media Source Extensions.
        downloads: What all of the page's video elements downloaded by themselves.
        media_log: The browser's own log of its players.
    """
    source = video.source
    if source is None:
        return video
    loaded_s = video.events[0].time_s
    source_downloads = [
        download for download in downloads if normalize_url(download.url) == normalize_url(source)
    ]
    delivery: Delivery = "progressive"
    chunks: list[Chunk] = []
    unread = None
    qp = QpReader()
    try:
        if not source.startswith("http"):
            delivery = "mse"
            chunks, unread = appended_chunks(appends, qp)
        elif any(map(is_playlist, source_downloads)):
            delivery = "hls"
            chunks, unread = hls_chunks(source, downloads, media_log.hls_segments(source, loaded_s), qp)
        else:
            chunks = _chunks_near_played_range(progressive_chunks(source_downloads, qp), video)
    except MediaError as error:
        unread = str(error)
    chunks, qp_unread = qp.finish(chunks)
    return replace(
        video,
        source=source.partition("#")[0],
        delivery=delivery,
        underflows=media_log.underflows(source, loaded_s),
        chunks=tuple(chunks),
        has_audio=media_log.has_audio(source, loaded_s),
        unread=unread,
        qp_unread=qp_unread,
    )


def _chunks_near_played_range(chunks: Iterable[Chunk], video: Video) -> list[Chunk]:
    played_s = [frame.media_time_s for frame in video.frames] or [0.0]
    from_s, until_s = min(played_s) - _MARGIN_S, max(played_s) + _MARGIN_S
    return [
        chunk for chunk in chunks if from_s < chunk.start_s + chunk.duration_s and chunk.start_s < until_s
    ]
