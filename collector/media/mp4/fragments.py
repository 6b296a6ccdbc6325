"""Follows a stream of fragmented MP4, as a player appends it or a playlist lists it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from collector.media.mp4 import boxes
from collector.media.mp4.excerpts import read_excerpts
from collector.media.mp4.positions import fragment_positions
from collector.media.mp4.tracks import Mp4Track, read_epoch_offset_s, read_fragment, read_tracks
from collector.media.qp.parser import SampleBytes
from collector.media.qp.reader import QpReader
from collector.media.samples import MediaError, Samples

# Players switch quality between fragments, so a fragment stays one chunk unless it is longer than this.
MAX_CHUNK_S = 10.0

_Ints = NDArray[np.int64]


class FragmentReader:
    """Reads each fragment (`moof`) with the latest header (`moov`). `headers_read` counts the headers.

    With `qp`, it also reads the video samples' quantisers.
    """

    def __init__(self, qp: QpReader | None = None) -> None:
        self._qp = qp
        self._tracks: dict[int, Mp4Track] | None = None
        self._prft = b""  # A producer reference time applies to the next fragment.
        self.headers_read = 0

    def read(self, data: bytes, excerpts: Sequence[bytes] = ()) -> list[Samples]:
        """Returns the samples of each fragment among these top-level boxes.

        Args:
            data: The boxes, with or without the media data.
            excerpts: The page script's boxes of frame headers, where `data` is one `moof` box alone.

        Raises:
            MediaError: A box is corrupt, or a fragment has no header before it.
        """
        samples = []
        for start, box_type, content in boxes.located_children(data):
            if box_type == b"moov":
                self._tracks = None  # A corrupt header must not leave the previous one in force.
                self._tracks = read_tracks(content)
                self.headers_read += 1
            elif box_type == b"prft":
                self._prft = content
            elif box_type == b"moof":
                prft, self._prft = self._prft, b""
                if self._tracks is None:
                    raise MediaError("an MP4 fragment came without its header")
                fragment = read_fragment(content, self._tracks)
                if self._qp:
                    contents = partial(_video_contents, data, excerpts, content, start, self._tracks)
                    fragment = with_quantisers(fragment, contents, self._qp)
                if prft:
                    epoch_offset_s = read_epoch_offset_s(prft, self._tracks)
                    fragment = [replace(track, epoch_offset_s=epoch_offset_s) for track in fragment]
                samples += fragment
        return samples


def with_quantisers(
    runs: Sequence[Samples], contents_of: Callable[[_Ints], Iterable[SampleBytes | None]], qp: QpReader
) -> list[Samples]:
    """Reads the quantisers of the runs that are video.

    `contents_of` takes the sizes of all their samples, and yields each one's bytes. If it raises
    `MediaError`, only the quantisers are lost.
    """

    def all_contents() -> Iterator[SampleBytes | None]:
        yield from contents_of(np.concatenate([run.sizes for run in runs if run.format.kind == "video"]))

    contents = all_contents()
    return [
        qp.read(run, islice(contents, len(run.sizes))) if run.format.kind == "video" else run for run in runs
    ]


def _video_contents(
    data: bytes,
    excerpts: Sequence[bytes],
    moof: bytes,
    moof_start: int,
    tracks: dict[int, Mp4Track],
    sizes: _Ints,
) -> Iterable[SampleBytes | None]:
    if excerpts:
        return read_excerpts(excerpts, sizes.tolist())
    starts = fragment_positions(moof, moof_start, tracks, sizes)
    return (
        data[start:stop] if start >= 0 and stop <= len(data) else None
        for start, stop in zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
    )
