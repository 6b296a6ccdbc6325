"""Computes whether a stream is live, and how far its picture was behind the source.

A frame's latency is the time at which it was on screen, less the date at which the source produced it. The
first is by the probe's clock and the second by the source's, so both clocks must be right.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import floor
from statistics import fmean

from collector.derive.metrics import Metrics, Unknown, all_unknown
from collector.derive.network.clock_offset import proven_clock_offset_s
from collector.derive.screen.timeline import PlayedFrame, Timeline
from storage.recording import Chunk, Recording, Video

METRICS = ("is_live", "live_latency_s")

# A mean of less than this share of the played time could miss a change, as after a stall.
_MIN_DATED_SHARE = 0.8
# The positions in the browser's own HLS are inferred. More played time than this outside them disproves them.
_MAX_UNPLACED_S = 0.5
_MAX_CLOCK_OFFSET_S = 0.5
# An older picture is a replay, or has a wrong date, such as a local time that is given as UTC.
_MAX_LATENCY_S = 600.0
# The index has an entry for each second of a chunk, so a corrupt duration must be limited.
_MAX_CHUNK_S = 600.0
# These give a chunk's date. A `prft` box is the encoder's own word, so it is preferred to the manifest's.
_CLOCKS: tuple[Callable[[Chunk], float | None], ...] = (
    lambda chunk: chunk.produced_epoch_s,
    lambda chunk: chunk.listed_epoch_s,
)


def live_metrics(video: Video, timeline: Timeline | None, recording: Recording) -> Metrics:
    """Returns the `METRICS` of the content. `timeline` is None if it never started."""
    # Without a picture, liveness that was only inferred does not count: players also repeat failed requests.
    is_known_live = video.live and (video.frames or any(other.live for other in recording.videos))
    if not is_known_live:
        if video.live or (video.duration_s is None and not video.frames):
            return all_unknown(METRICS, "the video did not load")
        return {"is_live": False, "live_latency_s": Unknown("the stream is not live")}
    if timeline is None or not timeline.frames:
        return {"is_live": True, "live_latency_s": Unknown("the video did not start")}
    return {"is_live": True, "live_latency_s": _latency_s(video, timeline, recording)}


def _latency_s(video: Video, timeline: Timeline, recording: Recording) -> float | Unknown:
    """Returns the mean latency by the first clock that gives one, or else why the last has given none."""
    chunks = [chunk for chunk in video.chunks if chunk.kind == "video"]
    clocks = [clock for clock in _CLOCKS if any(clock(chunk) is not None for chunk in chunks)]
    latency_s: float | Unknown = Unknown("the stream gives no clock that could be tied to its picture")
    offset_s = proven_clock_offset_s(recording)
    if clocks and abs(offset_s) > _MAX_CLOCK_OFFSET_S:
        direction = "behind" if offset_s > 0 else "ahead of"
        return Unknown(f"the probe's clock is at least {abs(offset_s):.1f} s {direction} the server's")
    sourced = list(_with_sources(timeline.frames, chunks))
    unplaced_s = timeline.played_s - sum(frame.duration_s for frame, _ in sourced)
    if clocks and video.delivery == "hls" and unplaced_s > _MAX_UNPLACED_S:
        return Unknown("the browser played the segments at other positions than their playlist implies")
    for clock in clocks:
        latencies_s, durations_s = [], []
        for frame, chunk in sourced:
            if (date_s := clock(chunk)) is not None:
                shown_s = recording.started_at.timestamp() + frame.time_s
                latencies_s.append(shown_s - (date_s + frame.media_time_s - chunk.start_s))
                durations_s.append(frame.duration_s)
        latency_s = _checked_mean_s(latencies_s, durations_s, timeline.played_s)
        if not isinstance(latency_s, Unknown):
            break
    return latency_s


def _checked_mean_s(latencies_s: list[float], durations_s: list[float], played_s: float) -> float | Unknown:
    dated_share = sum(durations_s) / played_s
    if dated_share < _MIN_DATED_SHARE:
        return Unknown(f"the stream's clock could be tied to only {dated_share:.0%} of what was played")
    if min(latencies_s) < 0:
        ahead_s = -min(latencies_s)
        return Unknown(
            f"the stream's clock or the probe's is wrong: the picture is dated {ahead_s:.1f} s ahead"
        )
    if max(latencies_s) > _MAX_LATENCY_S:
        return Unknown(
            f"the picture is dated {max(latencies_s):.0f} s back: it is a replay, or a clock is wrong"
        )
    return fmean(latencies_s, weights=durations_s)


def _with_sources(
    frames: Sequence[PlayedFrame], chunks: Sequence[Chunk]
) -> Iterator[tuple[PlayedFrame, Chunk]]:
    """Yields each frame with the last chunk that had arrived for its position, if there is one."""
    by_second = defaultdict(list)
    for chunk in sorted(chunks, key=lambda chunk: chunk.time_s, reverse=True):
        end_s = chunk.start_s + min(chunk.duration_s, _MAX_CHUNK_S)
        for second in range(floor(chunk.start_s), floor(end_s) + 1):
            by_second[second].append(chunk)
    for frame in frames:
        position_s = frame.inner_position_s
        for chunk in by_second[floor(position_s)]:
            if chunk.time_s <= frame.time_s and 0 <= position_s - chunk.start_s < chunk.duration_s:
                yield frame, chunk
                break
