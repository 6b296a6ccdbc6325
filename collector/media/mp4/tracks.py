"""Reads samples from an MP4's index boxes alone: `moov` for a plain file, and `moof` for a fragment.

FFmpeg is of no use here, because it wants the media data too, and that never leaves the page.

A variable with a four-letter name holds the content of that box of ISO/IEC 14496-12. Most of these begin with
four bytes of version and flags, and a table goes on with four bytes that count its rows.
"""

import contextlib
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from collector.media.mp4 import boxes
from collector.media.mp4.formats import read_format
from collector.media.samples import MediaError, Samples, TrackFormat
from storage.recording import TrackKind

MAX_SAMPLES = 5_000_000

_KINDS_BY_HANDLER: dict[bytes, TrackKind] = {b"vide": "video", b"soun": "audio"}
# This is one of a sample's flags.
_NOT_A_KEYFRAME = 0x10000
# These flags of a `tfhd` box say which fields it has. The defaults are a duration, a size and flags.
TFHD_BASE_OFFSET = 0x01
_TFHD_DESCRIPTION_INDEX = 0x02
_TFHD_DEFAULTS = (0x08, 0x10, 0x20)
# These flags say which fields a `trun` box has. Its columns are duration, size, flags and composition offset.
TRUN_DATA_OFFSET = 0x01
_TRUN_FIRST_SAMPLE_FLAGS = 0x04
_TRUN_COLUMNS = (0x100, 0x200, 0x400, 0x800)
# NTP counts seconds from 1900 in 32 bits, which wrap around in 2036.
_NTP_TO_UNIX_S = 2_208_988_800
_NTP_ERA_S = 2**32

_Ints = NDArray[np.int64]


class _SampleDefaults(NamedTuple):
    """Holds the values of the samples for which a fragment gives none."""

    duration: int = 0
    size: int = 0
    flags: int = 0


@dataclass(frozen=True)
class Mp4Track:
    """Holds what the `moov` box says of one track.

    Attributes:
        timescale: The ticks in a second, which the track's times are counted in.
        shift_s: What the edit list adds to every time.
        stbl: The sample table, which lists no samples in a fragmented file.
    """

    format: TrackFormat
    timescale: int
    shift_s: float
    defaults: _SampleDefaults
    stbl: bytes

    def samples(
        self, start: int, durations: _Ints, offsets: _Ints, sizes: _Ints, keyframes: NDArray[np.bool_]
    ) -> Samples:
        """Converts a table of samples from ticks to seconds.

        Args:
            start: The first sample's decoding time.
            durations: The time from decoding each sample to decoding the next.
            offsets: The time from decoding each sample to presenting it.
            sizes: The samples' sizes in bytes.
            keyframes: Which samples are keyframes.
        """
        if not len(durations) == len(offsets) == len(sizes):
            raise MediaError("an MP4 track's tables differ in length")
        ticks = np.cumsum(durations) - durations + offsets
        times_s = start / self.timescale + ticks / self.timescale + self.shift_s
        return Samples(self.format, times_s, durations / self.timescale, sizes, keyframes)


@contextlib.contextmanager
def raises_media_error(what: str) -> Iterator[None]:
    """Turns the errors of reading past a box's end into a `MediaError` that names `what`."""
    try:
        yield
    except MediaError:
        raise
    except (struct.error, IndexError, OverflowError, ValueError) as error:
        raise MediaError(f"an MP4 {what} is cut short or corrupt") from error


@raises_media_error("header")
def read_tracks(moov: bytes) -> dict[int, Mp4Track]:
    """Returns the tracks that a browser plays, which are the first video and the first audio, by id."""
    movie_timescale = _field_after_dates(boxes.require(moov, b"mvhd"))
    # Only a fragmented file has `trex` boxes. Each has a track's id at byte 4, and from byte 12 the default
    # duration, size and flags of its samples.
    defaults = {
        boxes.read_int(trex, 4): _SampleDefaults(*struct.unpack_from(">III", trex, 12))
        for trex in boxes.find_all(boxes.find(moov, b"mvex") or b"", b"trex")
    }
    tracks: dict[int, Mp4Track] = {}
    for trak in boxes.find_all(moov, b"trak"):
        kind = _KINDS_BY_HANDLER.get(boxes.require(trak, b"mdia", b"hdlr")[8:12])
        if kind is None or any(track.format.kind == kind for track in tracks.values()):
            continue
        track_id = _field_after_dates(boxes.require(trak, b"tkhd"))
        timescale = _field_after_dates(boxes.require(trak, b"mdia", b"mdhd"))
        if not timescale:
            raise MediaError("an MP4 track has a timescale of 0")
        stbl = boxes.require(trak, b"mdia", b"minf", b"stbl")
        shift_s = _edit_shift_s(trak, movie_timescale, timescale, fragmented=bool(defaults))
        track_format = read_format(kind, boxes.require(stbl, b"stsd"))
        tracks[track_id] = Mp4Track(
            track_format, timescale, shift_s, defaults.get(track_id, _SampleDefaults()), stbl
        )
    return tracks


@raises_media_error("sample table")
def read_sample_table(track: Mp4Track) -> Samples:
    """Returns all the samples of a plain file's track. A fragmented file has none here."""
    stsz = boxes.require(track.stbl, b"stsz")
    common_size, count = boxes.read_int(stsz, 4), boxes.read_int(stsz, 8)
    _check_sample_count(count)
    if common_size:
        sizes = np.full(count, common_size, np.int64)
    else:
        sizes = read_rows(stsz, 12, count, columns=1)[:, 0]

    ctts = boxes.find(track.stbl, b"ctts")
    offsets = _as_signed(_expand_run_lengths(ctts)) if ctts else np.zeros(count, np.int64)

    # Without a list of keyframes, every sample is one. The list counts samples from 1.
    stss = boxes.find(track.stbl, b"stss")
    keyframes = np.full(count, stss is None)
    if stss:
        keyframes[read_rows(stss, 8, boxes.read_int(stss, 4), columns=1)[:, 0] - 1] = True

    durations = _expand_run_lengths(boxes.require(track.stbl, b"stts"))
    samples = track.samples(0, durations, offsets, sizes, keyframes)
    return _with_presentation_durations(samples) if ctts else samples


@raises_media_error("fragment")
def read_fragment(moof: bytes, tracks: dict[int, Mp4Track]) -> list[Samples]:
    """Returns the samples that a fragment holds of each of `tracks`."""
    samples = []
    for traf in boxes.find_all(moof, b"traf"):
        tfhd = boxes.require(traf, b"tfhd")
        track = tracks.get(boxes.read_int(tfhd, 4))
        truns = boxes.find_all(traf, b"trun")
        if track is None or not truns:
            continue
        _check_sample_count(sum(boxes.read_int(trun, 4) for trun in truns))
        defaults = _fragment_defaults(tfhd, track.defaults)
        durations, sizes, flags, offsets = np.hstack([_read_run(trun, defaults) for trun in truns])
        tfdt = boxes.require(traf, b"tfdt")
        start = boxes.read_int(tfdt, 4, "Q" if _has_long_times(tfdt) else "I")
        keyframes = ((flags & _NOT_A_KEYFRAME) == 0) | (track.format.kind == "audio")
        samples.append(track.samples(start, durations, offsets, sizes, keyframes))
    return samples


def read_epoch_offset_s(prft: bytes, tracks: dict[int, Mp4Track]) -> float | None:
    """Returns what to add to a presentation time to get the Unix time at which the source produced it.

    Returns None if the producer reference time is missing, cut short or unset, or is of an unknown track.
    """
    try:
        layout = ">IQq" if _has_long_times(prft) else ">IQI"
        track_id, ntp_time, media_time = struct.unpack_from(layout, prft, 4)
    except (struct.error, IndexError):
        return None
    if track_id not in tracks or not ntp_time:
        return None
    epoch_s = (ntp_time / 2**32 - _NTP_TO_UNIX_S) % _NTP_ERA_S
    return float(epoch_s - media_time / tracks[track_id].timescale)


def _has_long_times(box: bytes) -> bool:
    """Returns whether a box is of version 1, in which times have 64 bits and not 32."""
    return box[0] != 0


def _field_after_dates(box: bytes) -> int:
    """Reads the field after a box's two dates: the timescale in `mvhd` and `mdhd`, or the id in `tkhd`."""
    return boxes.read_int(box, 20 if _has_long_times(box) else 12)


def _edit_shift_s(trak: bytes, movie_timescale: int, timescale: int, *, fragmented: bool) -> float:
    delay, skip = _read_edit_list(boxes.find(trak, b"edts", b"elst"))
    # Chromium honours a leading empty edit in a plain file only.
    if fragmented and delay:
        return 0.0
    delay_s = delay / movie_timescale if movie_timescale else 0.0
    return delay_s - skip / timescale


def _read_edit_list(elst: bytes | None) -> tuple[int, int]:
    """Returns the empty time before the track, in the movie's ticks, and its first tick to be played."""
    delay = 0
    if elst:
        # An entry is a duration, a start in the media, and four bytes of playback rate, which are skipped.
        entry = struct.Struct(">Qq4x" if _has_long_times(elst) else ">Ii4x")
        for index in range(min(boxes.read_int(elst, 4), 2)):
            duration, media_time = entry.unpack_from(elst, 8 + index * entry.size)
            if media_time >= 0:  # An empty edit has -1.
                return delay, media_time
            delay += duration
    return delay, 0


def _with_presentation_durations(samples: Samples) -> Samples:
    """Lets each sample last until the next one is presented.

    The table's durations are between decoding times. With B-frames, they would assign a still picture's
    long duration to a later frame.
    """
    order = np.argsort(samples.times_s)
    durations_s = samples.durations_s.copy()
    durations_s[order[:-1]] = np.diff(samples.times_s[order])
    durations_s[order[-1:]] = samples.durations_s[-1:]
    return replace(samples, durations_s=durations_s)


def _fragment_defaults(tfhd: bytes, track_defaults: _SampleDefaults) -> _SampleDefaults:
    flags = boxes.read_int(tfhd, 0)
    offset = 8
    if flags & TFHD_BASE_OFFSET:
        offset += 8
    if flags & _TFHD_DESCRIPTION_INDEX:
        offset += 4
    defaults = list(track_defaults)
    for index, flag in enumerate(_TFHD_DEFAULTS):
        if flags & flag:
            defaults[index] = boxes.read_int(tfhd, offset)
            offset += 4
    return _SampleDefaults(*defaults)


def _read_run(trun: bytes, defaults: _SampleDefaults) -> _Ints:
    """Returns four rows: the samples' durations, sizes, flags and composition offsets."""
    flags, count = boxes.read_int(trun, 0), boxes.read_int(trun, 4)
    first_flags_offset = 12 if flags & TRUN_DATA_OFFSET else 8
    has_first_flags = flags & _TRUN_FIRST_SAMPLE_FLAGS
    table_offset = first_flags_offset + 4 if has_first_flags else first_flags_offset

    run = np.repeat(np.array([*defaults, 0], np.int64)[:, None], count, axis=1)
    stated_rows = [row for row, flag in enumerate(_TRUN_COLUMNS) if flags & flag]
    run[stated_rows] = read_rows(trun, table_offset, count, columns=len(stated_rows)).T
    _, _, sample_flags, offsets = run  # These are views, so writing to them changes `run`.
    if has_first_flags and count:
        sample_flags[0] = boxes.read_int(trun, first_flags_offset)
    offsets[:] = _as_signed(offsets)
    return run


def _expand_run_lengths(table: bytes) -> _Ints:
    """Turns a table of (count, value) rows into one value for each sample."""
    counts, values = read_rows(table, 8, boxes.read_int(table, 4), columns=2).T
    _check_sample_count(int(counts.sum()))
    return np.repeat(values, counts)


def read_rows(data: bytes, offset: int, count: int, *, columns: int) -> _Ints:
    """Reads a table of 32-bit integers."""
    return np.frombuffer(data[offset:], ">u4", count * columns).astype(np.int64).reshape(count, columns)


def _as_signed(values: _Ints) -> _Ints:
    return values.astype(np.int32).astype(np.int64)


def _check_sample_count(count: int) -> None:
    if count > MAX_SAMPLES:
        raise MediaError(f"an MP4 track has {count:,} samples, and the limit is {MAX_SAMPLES:,}")
