"""Carries a live manifest's dates over to the media that a JavaScript player has appended.

Players shift the media's timestamps in ways of their own, so a position says nothing of its date. But the
bytes of an append show which segment it came from, and the manifest gives that segment's date.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from collector.media.appends import Append
from collector.media.dates import with_listed_dates
from collector.media.manifests.model import ByteRange, ListedSegment, SourceClock
from collector.recorder.capture.network_log import Exchange
from collector.recorder.page_script.page_log import Fingerprint
from storage.recording import Chunk

# The frames that came from a segment may last this much longer or shorter than its playlist says.
_MAX_LENGTH_ERROR_S = 0.15


class SegmentDate(NamedTuple):
    """Says when the source produced a segment.

    Attributes:
        date_s: The Unix time of its start.
        media_zero_s: The Unix time of timestamp 0 in its media, which only an MPD gives.
    """

    date_s: float
    duration_s: float
    media_zero_s: float | None = None


class DatedSegment(NamedTuple):
    """Pairs a downloaded segment's date with the appends that hold its bytes."""

    date: SegmentDate
    appends: Sequence[Fingerprint]


class DateHistory:
    """Holds the dates that the versions of a manifest have given to one URL, which a stream may use again."""

    def __init__(self) -> None:
        self._by_range: dict[ByteRange | None, list[tuple[float, SegmentDate | None]]] = defaultdict(list)

    def add(self, byte_range: ByteRange | None, date: SegmentDate | None, listed_s: float) -> None:
        """Notes the date that a version requested at `listed_s` gives. None withdraws an earlier date."""
        history = self._by_range[byte_range]
        if not history or history[-1][1] != date:
            history.append((listed_s, date))

    def date_of(self, exchange: Exchange) -> SegmentDate | None:
        """Returns the date that held when the request was made, or else the first that was given."""
        history = self._by_range.get(_requested_range(exchange))
        if not history:
            return None
        earlier = [date for listed_s, date in history if listed_s <= exchange.started_s]
        return earlier[-1] if earlier else history[0][1]


def segment_date(segment: ListedSegment, clock: SourceClock | None) -> SegmentDate | None:
    """Returns the date of a segment or a part, by its MPD's `clock` or its EXT-X-PROGRAM-DATE-TIME."""
    if segment.duration_s is None:
        return None
    if clock and segment.start_s is not None:
        return SegmentDate(clock.stream_zero_s + segment.start_s, segment.duration_s, clock.media_zero_s)
    if segment.date_s is not None:
        # It is rounded, since it may be a sum of durations that starts elsewhere in each version.
        return SegmentDate(round(segment.date_s + segment.offset_s, 3), segment.duration_s)
    return None


def with_segment_dates(
    chunks: Sequence[Chunk], appends: Sequence[Append], segments: Iterable[DatedSegment]
) -> tuple[Chunk, ...]:
    """Returns a video's chunks, with a date on those of its picture that came from one of `segments`.

    Args:
        chunks: The chunks that were read from `appends`. Each has the time of its first append.
        appends: All that was appended to the video.
        segments: The dated segments of the whole page.
    """
    # An append is known by its time and its buffer.
    offsets_s = {
        (append.time_s, append.buffer): append.offset_s
        for append in appends
        if append.type.startswith("video")
    }
    indexes_by_time = defaultdict(list)
    for index, chunk in enumerate(chunks):
        if chunk.kind == "video":
            indexes_by_time[chunk.time_s].append(index)

    dated = list(chunks)
    for date, fingerprints in segments:
        offsets_by_index_s = {
            index: offsets_s[append.time_s, append.buffer]
            for append in fingerprints
            if (append.time_s, append.buffer) in offsets_s
            for index in indexes_by_time[append.time_s]
        }
        own_chunks = [chunks[index] for index in offsets_by_index_s]
        if date.media_zero_s is None:
            own_chunks = _dated_by_start(own_chunks, date)
        else:
            own_chunks = [
                _dated_by_timestamp(chunks[index], offset_s, date)
                for index, offset_s in offsets_by_index_s.items()
            ]
        for index, chunk in zip(offsets_by_index_s, own_chunks, strict=True):
            if chunk.listed_epoch_s is not None:
                dated[index] = chunk
    return tuple(dated)


def _dated_by_start(chunks: list[Chunk], date: SegmentDate) -> list[Chunk]:
    """Dates a segment's chunks if they are all of it and nothing more, as only then is its start known."""
    if not chunks:
        return chunks
    start_s = min(chunk.start_s for chunk in chunks)
    end_s = max(chunk.start_s + chunk.duration_s for chunk in chunks)
    if abs(end_s - start_s - date.duration_s) > _MAX_LENGTH_ERROR_S:
        return chunks
    return with_listed_dates(chunks, date.date_s)


def _dated_by_timestamp(chunk: Chunk, offset_s: float, date: SegmentDate) -> Chunk:
    """Dates a chunk by the media's own timestamp, since an MPD's segment times may be only nominal.

    A chunk that this puts far from its segment has had its timestamps rewritten, and gets no date.
    """
    assert date.media_zero_s is not None
    epoch_s = date.media_zero_s + chunk.start_s - offset_s
    if not -date.duration_s / 2 <= epoch_s - date.date_s <= 1.5 * date.duration_s:
        return chunk
    return replace(chunk, listed_epoch_s=round(epoch_s, 4))


def _requested_range(exchange: Exchange) -> ByteRange | None:
    """Returns the byte range of a request. One with no end gets a length of 0, which no manifest lists."""
    for name, value in exchange.request["headers"].items():
        if name.lower() == "range" and (match := re.match(r"bytes=(\d{1,19})-(\d{0,19})", value)):
            offset = int(match[1])
            return ByteRange(offset, int(match[2]) - offset + 1 if match[2] else 0)
    return None
