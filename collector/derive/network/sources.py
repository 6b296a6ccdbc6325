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
    chunks = sorted(
        (chunk for chunk in video.chunks if chunk.kind == "video"),
        key=lambda chunk: (chunk.time_s, chunk.start_s),
    )
    sources = {}
    unused_bytes = [transfer.size or transfer.body_bytes for transfer in media]
    for chunk in chunks:
        stop = bisect_right(media, chunk.time_s + _CLOCK_SLACK_S, key=lambda transfer: transfer.start_s)
        recent = range(max(stop - _MAX_REQUESTS_BACK, 0), stop)
        if video.delivery == "mse":
            index = _appended_from(chunk, recent, media, unused_bytes)
        else:
            index = min(recent, key=lambda each: abs(media[each].start_s - chunk.time_s), default=None)
        if index is not None:
            unused_bytes[index] -= chunk.bytes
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


def _appended_from(
    chunk: Chunk, recent: range, media: Sequence[Transfer], unused_bytes: Sequence[int]
) -> int | None:
    """Returns the index of the request that an appended chunk most likely came from.

    That is the last to have delivered enough bytes by then. One whose size fits the chunk closely is
    preferred, since the sound's segments arrive in between.
    """
    arrived_s = {}
    for index in recent:
        transfer = media[index]
        if unused_bytes[index] < _MIN_SIZE_SHARE * chunk.bytes:
            continue
        if transfer.first_byte_s <= chunk.time_s + _CLOCK_SLACK_S:
            arrived_s[index] = transfer.end_s
    complete = [index for index, end_s in arrived_s.items() if end_s <= chunk.time_s + _CLOCK_SLACK_S]
    max_bytes = chunk.bytes * (1 + _MP4_OVERHEAD_SHARE) + _MP4_OVERHEAD_BYTES
    fitting = [index for index in complete if chunk.bytes <= unused_bytes[index] <= max_bytes]
    if fitting:
        return min(fitting, key=lambda index: unused_bytes[index])
    finished = [index for index in complete if media[index].finished]
    # A player may append a reply piece by piece while it is still arriving.
    under_way = [
        index for index in arrived_s if index not in complete and _has_delivered(media[index], chunk)
    ]
    if under_way:
        return max(under_way, key=lambda index: unused_bytes[index])
    return max(finished or complete, key=lambda index: arrived_s[index], default=None)


def _has_delivered(transfer: Transfer, chunk: Chunk) -> bool:
    arrived = sum(size for time_s, size in transfer.arrivals if time_s <= chunk.time_s + _CLOCK_SLACK_S)
    return arrived >= _MIN_SIZE_SHARE * chunk.bytes
