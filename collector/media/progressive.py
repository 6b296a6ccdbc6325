"""Chunks of a single media file, from as much of it as the browser downloaded."""

import mmap
import re
from collections.abc import Sequence

from collector.media.demux import can_demux, demux
from collector.media.downloads import Download, read_range
from collector.media.mp4 import boxes
from collector.media.mp4.tracks import Track, read_fragment, read_table, read_tracks
from collector.media.samples import MediaError, Samples
from storage.recording import Chunk

_CHUNK_S = 2.0
_MOVIE_BOX = re.compile(rb"moov....(?:mvhd|iods|trak|udta|meta)", re.DOTALL)


def progressive_chunks(pieces: Sequence[Download]) -> list[Chunk]:
    if not pieces:
        raise MediaError("the browser did not hand over the file's bytes")
    tracks = demux(read_range(pieces, 0)) if can_demux(read_range(pieces, 0, 8)) else _mp4_samples(pieces)
    return [chunk for samples in tracks for chunk in samples.chunks(pieces[0].time_s, _CHUNK_S)]


def _mp4_samples(pieces: Sequence[Download]) -> list[Samples]:
    at = _find_movie_box(pieces)
    tracks: dict[int, Track] = {}
    found = []
    while len(head := read_range(pieces, at, at + 16)) == 16:
        kind, skip, size = boxes.header(head)
        if size < skip:
            break
        if kind in (b"moov", b"moof"):
            content = read_range(pieces, at + skip, at + size)
            if len(content) < size - skip:
                break
            if kind == b"moov":
                tracks = read_tracks(content)
                found += [read_table(track) for track in tracks.values()]
            else:
                found += read_fragment(content, tracks)
        at += size
    return found


def _find_movie_box(pieces: Sequence[Download]) -> int:
    """Searched for, not walked to: where it is at the end, the browser drops its request for the start."""
    for piece in pieces:
        if piece.end > piece.offset:
            with piece.file.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                start = found.start() if (found := _MOVIE_BOX.search(data)) else None
                del found  # a live match keeps the mapping from closing
            if start is not None:
                return piece.offset + start - 4
    raise MediaError("the file is not MP4 or WebM, or its index was not downloaded")
