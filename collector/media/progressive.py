"""Reads a single media file as chunks (runs of frames), from as much of it as the browser downloaded."""

import mmap
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from collector.media.demux import can_demux, demux
from collector.media.downloads import Download, read_range
from collector.media.mp4 import boxes
from collector.media.mp4.fragments import with_quantisers
from collector.media.mp4.positions import fragment_positions, table_positions
from collector.media.mp4.tracks import Mp4Track, read_fragment, read_sample_table, read_tracks
from collector.media.qp.reader import QpReader
from collector.media.samples import MediaError, Samples
from storage.recording import Chunk

_CHUNK_S = 2.0
_SIGNATURE_BYTES = 8
# The type of a `moov` box, and then the length and the type of its first child.
_MOVIE_BOX = re.compile(rb"moov....(?:mvhd|iods|trak|udta|meta)", re.DOTALL)
# A box's length comes before its type.
_LENGTH_BYTES = 4
_BLOCK_BYTES = 1 << 18

_Ints = NDArray[np.int64]


def progressive_chunks(pieces: Sequence[Download], qp: QpReader | None = None) -> list[Chunk]:
    """Returns the chunks of the file of which `pieces` were downloaded. `qp` reads their quantisers.

    Raises:
        MediaError: There are no pieces, or they hold no index or media that can be read.
    """
    if not pieces:
        raise MediaError("the browser did not hand over the file's bytes")
    if can_demux(read_range(pieces, 0, _SIGNATURE_BYTES)):
        tracks = demux(read_range(pieces, 0), qp=qp)
    else:
        tracks = _mp4_samples(pieces, qp)
    return [chunk for samples in tracks for chunk in samples.chunks(pieces[0].time_s, _CHUNK_S)]


def _mp4_samples(pieces: Sequence[Download], qp: QpReader | None) -> list[Samples]:
    """Reads the `moov` box and the fragments after it, up to the first hole in the download."""
    position = _find_movie_box(pieces)
    tracks: dict[int, Mp4Track] = {}
    samples = []
    while True:
        head = read_range(pieces, position, position + boxes.MAX_HEADER_BYTES)
        if len(head) < boxes.MAX_HEADER_BYTES:
            break
        box_type, header_size, size = boxes.read_header(head)
        if size < header_size:
            break
        if box_type in (b"moov", b"moof"):
            content = read_range(pieces, position + header_size, position + size)
            if len(content) < size - header_size:
                break
            if box_type == b"moov":
                tracks = read_tracks(content)
                runs = [read_sample_table(track) for track in tracks.values()]
                locate = partial(table_positions, tracks)
            else:
                runs = read_fragment(content, tracks)
                locate = partial(fragment_positions, content, position, tracks)
            samples += with_quantisers(runs, partial(_sample_contents, pieces, locate), qp) if qp else runs
        position += size
    return samples


def _sample_contents(
    pieces: Sequence[Download], locate: Callable[[_Ints], _Ints], sizes: _Ints
) -> Iterator[bytes | None]:
    """Yields the bytes of each sample, or None for one that was not downloaded in full."""
    starts = locate(sizes)
    has_begun = np.zeros(len(sizes), np.bool_)
    for piece in pieces:
        has_begun |= (piece.offset <= starts) & (starts < piece.end)
    block, block_start = b"", 0
    for start, size, is_there in zip(starts.tolist(), sizes.tolist(), has_begun.tolist(), strict=True):
        if not is_there:
            yield None
            continue
        if not block_start <= start <= block_start + len(block) - size:
            block, block_start = read_range(pieces, start, start + max(size, _BLOCK_BYTES)), start
        content = block[start - block_start : start - block_start + size]
        yield content if len(content) == size else None


def _find_movie_box(pieces: Sequence[Download]) -> int:
    """Returns the offset of the `moov` box in the file.

    The box is found by searching, not by following box sizes from the file's start. When `moov` is at the
    end, the browser drops its request for the start, so the earlier boxes may be missing.
    """
    for piece in pieces:
        if piece.end <= piece.offset:  # An empty file cannot be mapped.
            continue
        with piece.file.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            match = _MOVIE_BOX.search(data)
            type_start = match.start() if match else None
            del match  # A live match keeps the mapping from closing.
        if type_start is not None:
            return piece.offset + type_start - _LENGTH_BYTES
    raise MediaError("the file is not MP4 or WebM, or its index was not downloaded")
