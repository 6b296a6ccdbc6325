"""Finds the segments that were played, by matching each played frame to the media that was delivered.

A chunk is a piece of one track that reached the browser, whether or not it was played. Its header is its
decoder configuration.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from math import floor
from typing import NamedTuple

from collector.derive.screen.timeline import PlayedFrame
from storage.recording import Chunk, TrackKind, Video
from storage.session import Segment

# Shorter chunks are joined. Low-latency streams append a few frames at a time, and a chunk that is little
# more than a keyframe would appear to have a very high bitrate.
_MIN_SEGMENT_S = 0.9
# `_ChunkIndex` has an entry for each second of a chunk, so a corrupt duration must be limited.
_MAX_SEGMENT_S = 3600.0
# Positions in the browser's own HLS player can differ from the container's by a few frames.
_POSITION_SLACK_S = 0.25
# Two times that are this close count as the same.
_SAME_TIME_S = 0.1
# A codec pads a picture to whole blocks, so its coded size can differ from its visible one by less than this.
_BLOCK_PX = 16


@dataclass(frozen=True)
class PlayedMedia:
    """Describes the media that was played, out of all that was delivered.

    Attributes:
        segments: The played segments, in order.
        chunks: The video chunk that supplied each of them, if that was found.
        switch_count: The changes of quality, or None if some frames match no delivered media.
        min_bytes: The least that must have been downloaded to play them.
    """

    segments: tuple[Segment, ...]
    chunks: tuple[Chunk | None, ...]
    switch_count: int | None
    min_bytes: float


class _SourcedSegment(NamedTuple):
    """Pairs a played segment with the video chunk that supplied it, if that was found."""

    segment: Segment
    chunk: Chunk | None


class _ChunkIndex:
    """Finds which of one track's delivered chunks supplied a played frame."""

    def __init__(self, video: Video, kind: TrackKind) -> None:
        self._all_media_read = video.unread is None
        self._by_second: dict[int, list[Chunk]] = defaultdict(list)
        for chunk in _join_short_chunks(chunk for chunk in video.chunks if chunk.kind == kind):
            end_s = chunk.start_s + min(chunk.duration_s, _MAX_SEGMENT_S)
            for second in range(
                floor(chunk.start_s - _POSITION_SLACK_S), floor(end_s + _POSITION_SLACK_S) + 1
            ):
                self._by_second[second].append(chunk)

    def source_of(self, frame: PlayedFrame) -> Chunk | None:
        """Returns the chunk that covers the frame's position, or None if none had arrived.

        Where several do, the last to arrive wins, unless the picture's size says otherwise: frames that were
        decoded before a replacement arrived are still shown.
        """
        position_s = frame.inner_position_s
        best, best_rank = None, None
        for chunk in self._by_second.get(floor(position_s), ()):
            distance_s = max(chunk.start_s - position_s, position_s - chunk.start_s - chunk.duration_s, 0)
            if chunk.time_s > frame.time_s + _SAME_TIME_S or distance_s > _POSITION_SLACK_S:
                continue
            size_matches = _size_matches(chunk, frame)
            # The picture's size can change with no new header, so a mismatch is normally allowed. But if some
            # media could not be read, the frame may have come from that media instead.
            if not size_matches and not self._all_media_read:
                continue
            rank = (size_matches, -distance_s, chunk.time_s)
            if best_rank is None or rank > best_rank:
                best, best_rank = chunk, rank
        return best


def find_played_media(video: Video, frames: Sequence[PlayedFrame]) -> PlayedMedia:
    """Groups the played frames into segments, each with one picture size and from one delivered chunk."""
    video_index, audio_index = _ChunkIndex(video, "video"), _ChunkIndex(video, "audio")
    is_audible = undecoded_audio_codec(video) is None

    def source_and_size(frame: PlayedFrame) -> tuple[Chunk | None, int, int]:
        return video_index.source_of(frame), frame.width, frame.height

    played = []
    start_s = 0.0
    for (chunk, _, _), group in groupby(frames, source_and_size):
        run = list(group)
        end_s = start_s + sum(frame.duration_s for frame in run)
        audio_chunks = [audio for audio in map(audio_index.source_of, run) if audio] if is_audible else []
        segment = _build_segment(start_s, end_s, run[0], chunk, audio_chunks)
        if segment.duration_s > 0:
            played.append(_SourcedSegment(segment, chunk))
        start_s = end_s
    return PlayedMedia(
        segments=tuple(segment for segment, _ in played),
        chunks=tuple(chunk for _, chunk in played),
        switch_count=_switch_count(video, played),
        min_bytes=_min_bytes(played),
    )


def undecoded_audio_codec(video: Video) -> str | None:
    """Returns the codec of an audio track that was delivered but that the browser left out, or else None."""
    if video.has_audio or video.audio_decoded:
        return None
    if video.has_audio is None and video.audio_decoded is None:  # The browser did not say.
        return None
    return next((chunk.codec for chunk in video.chunks if chunk.kind == "audio"), None)


def _build_segment(
    start_s: float, end_s: float, first_frame: PlayedFrame, chunk: Chunk | None, audio_chunks: Sequence[Chunk]
) -> Segment:
    """Builds the segment between two positions in played time. `audio_chunks` are its frames' sources."""
    audio_codec = audio_kbps = None
    if audio_chunks:
        audio_codec = audio_chunks[len(audio_chunks) // 2].codec
        audio_kbps = round(sum(map(_kbps, audio_chunks)) / len(audio_chunks), 1)
    return Segment(
        start_s=round(start_s, 3),
        # The ends are rounded first, so that the segments follow each other with no gap.
        duration_s=round(round(end_s, 3) - round(start_s, 3), 3),
        media_time_s=round(first_frame.media_time_s, 3),
        width=first_frame.width,
        height=first_frame.height,
        fps=chunk.fps if chunk else None,
        codec=chunk.codec if chunk else None,
        bitrate_kbps=round(_kbps(chunk), 1) if chunk else None,
        audio_codec=audio_codec,
        audio_bitrate_kbps=audio_kbps,
        qp=round(chunk.qp, 2) if chunk and chunk.qp is not None else None,
        bit_depth=chunk.bit_depth if chunk else None,
    )


def _min_bytes(played: Sequence[_SourcedSegment]) -> float:
    """Adds up the played share of each chunk. A chunk that was played twice was downloaded only once."""
    bytes_by_chunk = {}
    for segment, chunk in played:
        if chunk:
            bytes_by_chunk[chunk] = chunk.bytes * min(segment.duration_s / chunk.duration_s, 1)
    return sum(bytes_by_chunk.values())


def _switch_count(video: Video, played: Sequence[_SourcedSegment]) -> int | None:
    """Counts the switches of quality, or returns None if the source of a segment is unknown.

    A change of picture size or codec is certainly a switch. A new header in mid-stream probably is: it
    distinguishes renditions that differ in bitrate alone, unless every segment comes with a header.
    A player also sends a header again after a retry, so the manifest, where known, limits such switches.
    """
    sourced = [(segment, chunk) for segment, chunk in played if chunk]
    if len(sourced) < len(played):
        return None
    renditions = [chunk.rendition for _, chunk in sourced]
    headers_mean_switches = video.delivery == "hls" or len(set(renditions)) < len(renditions)
    certain = probable = 0
    for (segment, chunk), (next_segment, next_chunk) in pairwise(sourced):
        same_size = (segment.width, segment.height) == (next_segment.width, next_segment.height)
        header_resent = chunk.rendition != next_chunk.rendition and _follows(chunk, next_chunk)
        if not same_size or chunk.codec != next_chunk.codec:
            certain += 1
        elif chunk.header != next_chunk.header or (headers_mean_switches and header_resent):
            probable += 1
    if video.rendition_changes is not None:
        probable = min(probable, max(video.rendition_changes - certain, 0))
    return certain + probable


def _join_short_chunks(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Joins chunks until each starts on a keyframe and lasts long enough to have a bitrate."""
    run: Chunk | None = None
    for chunk in chunks:
        if run and _continues(run, chunk):
            run = _joined(run, chunk)
            continue
        if run:
            yield run
        run = chunk
    if run:
        yield run


def _joined(run: Chunk, chunk: Chunk) -> Chunk:
    run = replace(run, duration_s=run.duration_s + chunk.duration_s, bytes=run.bytes + chunk.bytes)
    if chunk.qp is None or not chunk.qp_frames:
        return run
    qp_frames = run.qp_frames + chunk.qp_frames
    qp_sum = (run.qp or 0) * run.qp_frames + chunk.qp * chunk.qp_frames
    return replace(run, qp=qp_sum / qp_frames, qp_frames=qp_frames)


def _continues(run: Chunk, chunk: Chunk) -> bool:
    same_stream = (run.header, run.rendition, run.ad) == (chunk.header, chunk.rendition, chunk.ad)
    can_cut_here = run.duration_s >= _MIN_SEGMENT_S and chunk.keyframe
    return same_stream and _follows(run, chunk) and not can_cut_here


def _follows(chunk: Chunk, next_chunk: Chunk) -> bool:
    return abs(chunk.start_s + chunk.duration_s - next_chunk.start_s) < _SAME_TIME_S


def _size_matches(chunk: Chunk, frame: PlayedFrame) -> bool:
    if chunk.kind == "audio":
        return True
    # The sides are sorted, because a picture may be shown rotated.
    sides = zip(sorted((chunk.width, chunk.height)), sorted((frame.width, frame.height)), strict=True)
    return all(abs(coded - visible) < _BLOCK_PX for coded, visible in sides)


def _kbps(chunk: Chunk) -> float:
    return chunk.bytes * 8 / 1000 / chunk.duration_s
