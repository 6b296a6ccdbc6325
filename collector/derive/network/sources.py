"""Finds the request that brought each chunk of video, and describes the played segments by it.

A chunk is a piece of one track that reached the browser. The browser's own player dates a chunk by the start
of its request. A JavaScript player appends it soon after the request, so those are matched by time and size.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from collector.derive.metrics import Metrics, all_unknown
from collector.derive.network.downloads import Transfer
from storage.recording import Chunk, Video
from storage.session import CacheStatus, Segment

METRICS = ("cache_status", "cache_hit_pct")

# The page's clock and the network log's clock can differ by this much.
_CLOCK_SLACK_S = 0.05
# A chunk comes from one of this many requests before it.
_MAX_REQUESTS_BACK = 40
# A player appends a reply before this much later ones have arrived.
_MAX_QUEUED_S = 1.0
# A player that repackages the samples may add a little to them.
_MIN_SIZE_SHARE = 0.9
# An MP4 segment is larger than its samples by at most this share and this many bytes.
_MP4_OVERHEAD_SHARE, _MP4_OVERHEAD_BYTES = 0.02, 3000


def find_sources(
    video: Video, played: Sequence[Chunk | None], transfers: Sequence[Transfer]
) -> list[Transfer | None]:
    """Returns the request that brought each of the `played` chunks, or None where none fits."""
    media = [transfer for transfer in transfers if transfer.role == "media" and transfer.status]
    media.sort(key=lambda transfer: transfer.start_s)
    sources = {}
    unused_bytes = [transfer.size or transfer.body_bytes for transfer in media]
    # MPEG-TS has the sound in the same segments.
    muxed_bytes_per_s = _audio_bytes_per_s(video) if video.from_timestamps else 0
    for chunk in sorted(video.chunks, key=lambda chunk: (chunk.time_s, chunk.start_s)):
        stop = bisect_right(media, chunk.time_s + _CLOCK_SLACK_S, key=lambda transfer: transfer.start_s)
        recent = range(max(stop - _MAX_REQUESTS_BACK, 0), stop)
        if video.delivery == "mse":
            index = _appended_from(chunk, recent, media, unused_bytes)
        else:
            index = min(recent, key=lambda each: abs(media[each].start_s - chunk.time_s), default=None)
        if index is None:
            continue
        unused_bytes[index] -= chunk.bytes
        if chunk.kind == "video":
            unused_bytes[index] -= round(muxed_bytes_per_s * chunk.duration_s)
            sources[chunk.time_s, chunk.start_s] = media[index]
    return [sources.get((chunk.time_s, chunk.start_s)) if chunk else None for chunk in played]


def with_source(segment: Segment, source: Transfer | None, *, is_whole_file: bool = False) -> Segment:
    """Returns the segment with the facts of its request. The timings of a whole file are not its own."""
    if source is None:
        return segment
    segment = replace(segment, host=source.host, cache_status=source.cache.status, pop=source.cache.pop)
    if is_whole_file:
        return segment
    download_ms = round(max(source.receive_ms, 0), 1) if source.finished else None
    return replace(segment, wait_ms=round(max(source.wait_ms, 0), 1), download_ms=download_ms)


def cache_metrics(segments: Sequence[Segment]) -> Metrics:
    """Returns the `METRICS`, over the played time for which a header gave the cache's status."""
    played_s: dict[CacheStatus, float] = {}
    for segment in segments:
        if segment.cache_status:
            played_s[segment.cache_status] = played_s.get(segment.cache_status, 0) + segment.duration_s
    if not played_s:
        return all_unknown(METRICS, "no header of the played media gave a cache's status")
    from_cache_s = played_s.get("hit", 0) + played_s.get("stale", 0)
    return {
        "cache_status": max(played_s, key=lambda status: played_s[status]),
        "cache_hit_pct": 100 * from_cache_s / sum(played_s.values()),
    }


def _audio_bytes_per_s(video: Video) -> float:
    audio = [chunk for chunk in video.chunks if chunk.kind == "audio"]
    return sum(chunk.bytes for chunk in audio) / (sum(chunk.duration_s for chunk in audio) or 1)


def _appended_from(
    chunk: Chunk, recent: range, media: Sequence[Transfer], unused_bytes: Sequence[int]
) -> int | None:
    """Returns the index of the request that an appended chunk most likely came from.

    A request whose size fits the chunk closely comes first. The sound is matched in no other way, only so
    that its requests are not mistaken for the picture's. Players append in the order of their requests.
    """
    delivered = [
        index
        for index in recent
        if unused_bytes[index] >= _MIN_SIZE_SHARE * chunk.bytes and _has_delivered(media[index], chunk)
    ]
    if not delivered:
        return None
    # A request that was left lying while later ones came and went was not appended at all.
    latest_s = max(min(media[index].end_s, chunk.time_s) for index in delivered)
    waiting = [index for index in delivered if media[index].end_s >= latest_s - _MAX_QUEUED_S]
    max_bytes = chunk.bytes * (1 + _MP4_OVERHEAD_SHARE) + _MP4_OVERHEAD_BYTES
    # Only a segment of the picture has a place in the manifest's ladder.
    if any(media[index].better_kbps is not None for index in waiting):
        waiting = [
            index for index in waiting if (media[index].better_kbps is None) == (chunk.kind == "audio")
        ]
    fitting = [index for index in waiting if chunk.bytes <= unused_bytes[index] <= max_bytes]
    if fitting:
        return fitting[0]
    if chunk.kind == "audio":
        return None
    whole = [index for index in waiting if not _was_broken_off(media[index], chunk.time_s)]
    return (whole or waiting)[0]


def _was_broken_off(transfer: Transfer, before_s: float) -> bool:
    return not transfer.finished and transfer.end_s < before_s


def _has_delivered(transfer: Transfer, chunk: Chunk) -> bool:
    """Returns whether enough of a reply had come. A player may append it while it is still arriving."""
    if transfer.end_s <= chunk.time_s + _CLOCK_SLACK_S:
        return True
    arrived = sum(size for time_s, size in transfer.arrivals if time_s <= chunk.time_s + _CLOCK_SLACK_S)
    return arrived >= _MIN_SIZE_SHARE * chunk.bytes
