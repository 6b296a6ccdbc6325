"""Divides an appended WebM stream into its headers and clusters, and reads each cluster.

WebM is made of nested elements, each with an id, a size and content. The frames lie in clusters.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from collector.media.demux import WEBM_HEADER, demux
from collector.media.mse.byte_stream import ByteStream, MediaSegment
from collector.media.qp.quantisers import Quantisers
from collector.media.qp.reader import QpReader
from collector.media.samples import MediaError, Samples

# These are the ids of elements.
_SEGMENT = b"\x18\x53\x80\x67"
_TRACKS = b"\x16\x54\xae\x6b"
_CLUSTER = b"\x1f\x43\xb6\x75"
# An element's size takes one byte, and one more for each leading zero bit.
_SIZE = (
    rb"(?:[\x80-\xff]|[\x40-\x7f].|[\x20-\x3f].{2}|[\x10-\x1f].{3}|[\x08-\x0f].{4}|[\x04-\x07].{5}"
    rb"|[\x02\x03].{6}|\x01.{7})"
)
# Headers and clusters are found by searching, not by following sizes: a size may be unknown or corrupt, and
# a player may abort in the middle of a cluster. The pattern includes the first child's id, so that it does
# not match the same bytes in media data or in a seek table.
_HEADER_OR_CLUSTER = re.compile(
    WEBM_HEADER + _SIZE + rb"\x42|" + _CLUSTER + _SIZE + rb"[\xe7\xbf\xa7\xab\xec]", re.DOTALL
)
# Cues, tags, chapters, a seek table or padding may follow the track list or a cluster.
_BETWEEN_CLUSTERS = (
    b"\x1c\x53\xbb\x6b",
    b"\x12\x54\xc3\x67",
    b"\x10\x43\xa7\x70",
    b"\x11\x4d\x9b\x74",
    b"\xec",
)
_MAX_ID_BYTES = 4
_MAX_SIZE_BYTES = 8
_MAX_ELEMENT_HEAD_BYTES = _MAX_ID_BYTES + _MAX_SIZE_BYTES
# Frames that are further apart than this may have a hole between them.
_MAX_FRAME_STEP_S = 0.25
# A run of one-frame clusters ends at the first keyframe after this long.
_MIN_RUN_S = 1.0


class _ElementHead(NamedTuple):
    """Holds an element's id, where its content starts, and the content's size unless that is unknown."""

    id: bytes
    content_start: int
    size: int | None


@dataclass(frozen=True)
class _Cluster:
    """Holds a cluster's place in the stream and its samples. `rendition` counts the headers before it."""

    start: int
    stop: int
    header: bytes
    rendition: int
    tracks: list[Samples]

    @property
    def is_one_frame(self) -> bool:
        return sum(len(samples.sizes) for samples in self.tracks) == 1

    @property
    def time_s(self) -> float:
        return float(self.tracks[0].times_s[0])


def read_webm(stream: ByteStream, qp: QpReader | None) -> Iterator[MediaSegment | MediaError]:
    """Yields each cluster of the stream, and an error for each part of it that cannot be read.

    Clusters of one frame each are read together, because a frame lasts until the next one.
    """
    run: list[_Cluster] = []
    for cluster in _read_clusters(stream, qp):
        if isinstance(cluster, MediaError):
            yield cluster
            continue
        if run and not _continues(run, cluster, stream):
            yield _read_run(run, stream)
            run = []
        run.append(cluster)
    if run:
        yield _read_run(run, stream)


def _continues(run: list[_Cluster], cluster: _Cluster, stream: ByteStream) -> bool:
    last = run[-1]
    if not (last.is_one_frame and cluster.is_one_frame and last.stop == cluster.start):
        return False
    if cluster.tracks[0].keyframes[0] and cluster.time_s - run[0].time_s >= _MIN_RUN_S:
        return False
    same_offset = stream.append_at(last.stop - 1).offset_s == stream.append_at(cluster.stop - 1).offset_s
    return same_offset and 0 < cluster.time_s - last.time_s <= _MAX_FRAME_STEP_S


def _read_run(run: list[_Cluster], stream: ByteStream) -> MediaSegment | MediaError:
    first, stop = run[0], run[-1].stop
    tracks = first.tracks
    if len(run) > 1:
        try:
            tracks = demux(first.header + stream.read(first.start, stop), "matroska")
        except MediaError as error:
            return error
        tracks = [_with_quantisers_of(run, samples) for samples in tracks]
    return stream.media_segment(first.start, stop, tracks, first.rendition)


def _with_quantisers_of(run: list[_Cluster], samples: Samples) -> Samples:
    """Copies the clusters' quantisers. A parser keeps state, so it must not read their frames again."""
    parts = [track.quantisers for cluster in run for track in cluster.tracks if track.quantisers]
    if samples.format.kind != "video" or len(parts) != len(samples.sizes):
        return samples
    return replace(samples, quantisers=Quantisers.joined(parts))


def _read_clusters(stream: ByteStream, qp: QpReader | None) -> Iterator[_Cluster | MediaError]:
    header, headers_read = b"", 0
    for start, next_start in _headers_and_clusters(stream):
        if stream.read(start, start + len(WEBM_HEADER)) == WEBM_HEADER:
            header = _header_up_to_tracks(stream.read(start, next_start))
            headers_read += 1
            yield from _stray_bytes_error(stream, start + len(header), next_start)
            continue
        if not header:
            yield MediaError("a WebM cluster came without its header")
            continue
        _, head_size, size = _element_head(stream.read(start, start + _MAX_ELEMENT_HEAD_BYTES), 0)
        stop = next_start if size is None else min(start + head_size + size, next_start)
        try:
            tracks = demux(header + stream.read(start, stop), "matroska", qp)
        except MediaError as error:
            yield error
            continue
        yield _Cluster(start, stop, header, headers_read, tracks)
        yield from _stray_bytes_error(stream, stop, next_start)


def _stray_bytes_error(stream: ByteStream, start: int, stop: int) -> Iterator[MediaError]:
    """Yields an error for bytes between elements, except for the few that an unfinished append leaves."""
    count = stop - start
    if count > _MAX_ELEMENT_HEAD_BYTES and not stream.read(start, start + 4).startswith(_BETWEEN_CLUSTERS):
        yield MediaError(f"the matroska data is corrupt: {count} bytes belong to no header or cluster")


def _headers_and_clusters(stream: ByteStream) -> Iterator[tuple[int, int]]:
    """Yields the position of each header or cluster, and that of the next one."""
    start = stream.find(_HEADER_OR_CLUSTER, 0)
    while start < stream.size:
        stop = stream.find(_HEADER_OR_CLUSTER, start + 1)
        yield start, stop
        start = stop


def _header_up_to_tracks(data: bytes) -> bytes:
    """Returns the bytes up to the end of the track list, or b"" if the list is missing or cut short."""
    position = 0
    while position + _MAX_ELEMENT_HEAD_BYTES <= len(data):
        element_id, position, size = _element_head(data, position)
        if element_id != _SEGMENT:  # The other elements lie inside the segment, so it is not skipped.
            position += size or 0
        if element_id == _TRACKS and position <= len(data):
            return data[:position]
    return b""


def _element_head(data: bytes, position: int) -> _ElementHead:
    size_start = position + min(_field_bytes(data[position]), _MAX_ID_BYTES)
    size_bytes = min(_field_bytes(data[size_start]), _MAX_SIZE_BYTES)
    content_start = size_start + size_bytes
    # Seven bits in each byte are the size. If all of them are ones, it is unknown.
    all_ones = (1 << (7 * size_bytes)) - 1
    size = int.from_bytes(data[size_start:content_start]) & all_ones
    return _ElementHead(data[position:size_start], content_start, None if size == all_ones else size)


def _field_bytes(first_byte: int) -> int:
    """Returns the length of an id or a size, which is one more than its count of leading zero bits."""
    return 9 - first_byte.bit_length()
