"""Finds where in an MP4 file the bytes of a track's samples lie."""

import numpy as np
from numpy.typing import NDArray

from collector.media.mp4 import boxes
from collector.media.mp4.tracks import (
    TFHD_BASE_OFFSET,
    TRUN_DATA_OFFSET,
    Mp4Track,
    raises_media_error,
    read_rows,
)

_Ints = NDArray[np.int64]


@raises_media_error("sample table")
def table_positions(tracks: dict[int, Mp4Track], sizes: _Ints) -> _Ints:
    """Returns where each video sample of a plain file begins. Samples lie end to end in runs ("chunks")."""
    if not len(sizes):
        return sizes
    [stbl] = [track.stbl for track in tracks.values() if track.format.kind == "video"]
    co64 = boxes.find(stbl, b"co64")
    table = co64 or boxes.require(stbl, b"stco")
    starts = np.frombuffer(table, ">u8" if co64 else ">u4", boxes.read_int(table, 4), 8).astype(np.int64)
    # Each row gives the number, from 1, of the first run that has a new count of samples, and that count.
    stsc = boxes.require(stbl, b"stsc")
    first_runs, counts, _ = read_rows(stsc, 8, boxes.read_int(stsc, 4), columns=3).T
    rows = np.searchsorted(first_runs, np.arange(1, len(starts) + 1), side="right") - 1
    return _positions(starts, counts[rows], sizes)


@raises_media_error("fragment")
def fragment_positions(moof: bytes, moof_start: int, tracks: dict[int, Mp4Track], sizes: _Ints) -> _Ints:
    """Returns where each video sample begins, for a fragment whose `moof` box is at `moof_start`."""
    starts, counts, first = [], [], 0
    for traf in boxes.find_all(moof, b"traf"):
        tfhd = boxes.require(traf, b"tfhd")
        track = tracks.get(boxes.read_int(tfhd, 4))
        if track is None or track.format.kind != "video":
            continue
        start = base = (
            boxes.read_int(tfhd, 8, "q") if boxes.read_int(tfhd, 0) & TFHD_BASE_OFFSET else moof_start
        )
        for trun in boxes.find_all(traf, b"trun"):
            if boxes.read_int(trun, 0) & TRUN_DATA_OFFSET:  # Otherwise the run follows the previous one.
                start = base + boxes.read_int(trun, 8, "i")
            count = boxes.read_int(trun, 4)
            starts.append(start)
            counts.append(count)
            start += int(sizes[first : first + count].sum())
            first += count
    return _positions(np.array(starts, np.int64), np.array(counts, np.int64), sizes)


def _positions(run_starts: _Ints, run_counts: _Ints, sizes: _Ints) -> _Ints:
    if run_counts.sum() != len(sizes):
        raise ValueError("the runs do not hold the samples")
    bytes_before: _Ints = np.append(0, np.cumsum(sizes))
    first_samples = np.cumsum(run_counts) - run_counts
    shifts: _Ints = np.repeat(run_starts - bytes_before[first_samples], run_counts)
    return shifts + bytes_before[:-1]
