"""Divides an appended MPEG transport stream (ISO/IEC 13818-1) into segments that can be read alone.

A transport stream is a run of 188-byte packets, each labelled with the id (PID) of its track or table.
A track's media comes in PES packets, which span many transport packets. The program association table (PAT)
and the tables after it describe the tracks, and muxers repeat them at the start of a segment.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from collector.media.demux import demux
from collector.media.mp4.fragments import MAX_CHUNK_S
from collector.media.mse.byte_stream import ByteStream, MediaSegment
from collector.media.mse.framing import Framing
from collector.media.qp.reader import QpReader
from collector.media.samples import MediaError
from storage.recording import TrackKind

_PACKET_BYTES = 188
_FRAMING = Framing(re.compile(b"\x47"), lambda header: _PACKET_BYTES)
_PAT_PID = 0
# These are flags in a transport packet's header and in its adaptation field.
_STARTS_UNIT = 0x40
_HAS_ADAPTATION_FIELD = 0x20
_RANDOM_ACCESS = 0x40
# A PES header says whether it has a presentation time (PTS) and a decoding time (DTS).
_HAS_PTS = 0x80
_HAS_DTS = 0x40
_PES_HEADER_BYTES = 19  # This is its size with both a PTS and a DTS.
_VIDEO_STREAM_IDS = range(0xE0, 0xF0)
_AUDIO_STREAM_IDS = range(0xC0, 0xE0)
_PES_START = b"\x00\x00\x01"
_PES_CLOCK_HZ = 90_000
# The sequence parameter set of H.264, or the video parameter set of H.265, opens a keyframe.
_PARAMETER_SET = re.compile(b"\x00\x00\x01(?:[\x27\x47\x67]|\x40\x01)")
# Every audio frame is a keyframe, and some muxers repeat the tables before each. Without this minimum, each
# such frame would become a segment.
_MIN_AUDIO_SEGMENT_S = 1.0


@dataclass
class _PayloadUnit:
    """Holds the transport packets of a table or a PES packet. `kind` is None unless it has timed media."""

    pid: int
    position: int
    packets: list[bytes]
    is_table: bool
    kind: TrackKind | None = None
    decode_time_s: float = 0.0
    keyframe: bool = False


@dataclass
class _OpenSegment:
    """Collects the units of one segment.

    `first` and `last` are units of its leading track: the video, or the audio where it has no video.
    """

    units: list[_PayloadUnit] = field(default_factory=list)
    first: _PayloadUnit | None = None
    last: _PayloadUnit | None = None
    latest_pat: _PayloadUnit | None = None

    def add(self, unit: _PayloadUnit) -> None:
        self.units.append(unit)
        if unit.pid == _PAT_PID:
            self.latest_pat = unit
        elif unit.kind is None:
            return
        elif self.first is None or (unit.kind == "video" and self.first.kind == "audio"):
            self.first = self.last = unit
        elif self.last and unit.pid == self.last.pid:
            self.last = unit


def read_mpeg_ts(stream: ByteStream, qp: QpReader | None) -> Iterator[MediaSegment | MediaError]:
    """Yields each segment of the stream, and an error for each part of it that cannot be read."""
    tables: dict[int, _PayloadUnit] = {}
    for units in _split_into_segments(stream):
        if isinstance(units, MediaError):
            yield units
            continue
        media = [unit for unit in units if not unit.is_table]
        # A segment need not repeat the tables. Tables after its first media may be the next segment's.
        media_start = media[0].position if media else stream.size
        tables |= {unit.pid: unit for unit in units if unit.is_table and unit.position < media_start}
        if media:
            media_pids = {unit.pid for unit in media}
            header = [tables[pid] for pid in sorted(tables.keys() - media_pids)]
            yield _read_segment(stream, header, media, qp)
        tables |= {unit.pid: unit for unit in units if unit.is_table}


def _read_segment(
    stream: ByteStream, header: list[_PayloadUnit], media: list[_PayloadUnit], qp: QpReader | None
) -> MediaSegment | MediaError:
    try:
        tracks = demux(b"".join(packet for unit in header + media for packet in unit.packets), "mpegts", qp)
    except MediaError as error:
        return error
    # Frames whose keyframe is missing have no known size, and the browser drops them too.
    decodable = [samples for samples in tracks if samples.format.kind == "audio" or samples.format.width]
    return stream.media_segment(media[0].position, media[-1].position + _PACKET_BYTES, decodable)


def _split_into_segments(stream: ByteStream) -> Iterator[list[_PayloadUnit] | MediaError]:
    """Yields the units of each segment. No segment spans bytes that were skipped."""
    # A unit's last packets may come after the next segment has begun, so each segment is held back by one.
    previous, current = _OpenSegment(), _OpenSegment()
    open_units: dict[int, _PayloadUnit] = {}
    end = 0
    for position, packet in _FRAMING.packets(stream):
        if position > end:
            yield from (previous.units, current.units)
            previous, current, open_units = _OpenSegment(), _OpenSegment(), {}
            yield from _skipped_bytes_error(position - end)
        end = position + _PACKET_BYTES
        pid = ((packet[1] & 0x1F) << 8) | packet[2]
        if packet[1] & _STARTS_UNIT:
            unit = open_units[pid] = _start_unit(pid, position, packet)
            border = _border_before(unit, current, stream)
            if border is not None:
                yield previous.units
                previous, current = _split(current, border)
            current.add(unit)
        elif pid in open_units:
            open_units[pid].packets.append(packet)
    yield from (previous.units, current.units)
    yield from _skipped_bytes_error(stream.size - end)


def _skipped_bytes_error(count: int) -> Iterator[MediaError]:
    """Yields an error for a packet's worth or more. An aborted or unfinished append leaves less."""
    if count >= _PACKET_BYTES:
        yield MediaError(f"the mpegts data is corrupt: {count} bytes are not transport packets")


def _start_unit(pid: int, position: int, packet: bytes) -> _PayloadUnit:
    # After the header's four bytes comes an optional adaptation field, which begins with its own length.
    adaptation = packet[4 : 5 + packet[4]] if packet[3] & _HAS_ADAPTATION_FIELD else b""
    payload = packet[4 + len(adaptation) :]
    unit = _PayloadUnit(pid, position, [packet], is_table=not payload.startswith(_PES_START))
    if unit.is_table or len(payload) < _PES_HEADER_BYTES:
        return unit
    stream_id, time_flags = payload[3], payload[7]
    if not time_flags & _HAS_PTS:
        return unit
    if stream_id in _VIDEO_STREAM_IDS:
        random_access = len(adaptation) > 1 and adaptation[1] & _RANDOM_ACCESS
        unit.kind, unit.keyframe = "video", bool(random_access or _PARAMETER_SET.search(payload))
    elif stream_id in _AUDIO_STREAM_IDS:
        unit.kind, unit.keyframe = "audio", True
    # The decoding time follows the presentation time, and is left out where the two are equal.
    unit.decode_time_s = _timestamp_s(payload[14:19] if time_flags & _HAS_DTS else payload[9:14])
    return unit


def _timestamp_s(data: bytes) -> float:
    """Reads a PES timestamp, whose 33 bits come in groups of 3, 15 and 15, each before a marker bit."""
    bits = int.from_bytes(data)
    high, middle, low = (bits >> 33) & 0x7, (bits >> 17) & 0x7FFF, (bits >> 1) & 0x7FFF
    return ((high << 30) | (middle << 15) | low) / _PES_CLOCK_HZ


def _border_before(unit: _PayloadUnit, segment: _OpenSegment, stream: ByteStream) -> int | None:
    """Returns the position at which a new segment begins, if this unit is that segment's first frame."""
    first, last, pat = segment.first, segment.last, segment.latest_pat
    if first is None or last is None or unit.kind != last.kind:
        return None
    # Tables that were repeated just before this unit belong to the new segment.
    if pat is not None and pat.position > last.position:
        follows_tables, border = True, pat.position
    else:
        follows_tables, border = False, unit.position
    if unit.pid != last.pid:
        # The unit belongs either to a second track, or to a new program that has different PIDs.
        is_new_program = follows_tables and unit.keyframe and unit.kind == "video"
        return border if is_new_program else None
    if unit.decode_time_s < last.decode_time_s:
        return border
    if not unit.keyframe:
        return None
    elapsed_s = unit.decode_time_s - first.decode_time_s
    if elapsed_s >= MAX_CHUNK_S:
        return border
    if follows_tables and (unit.kind == "video" or elapsed_s >= _MIN_AUDIO_SEGMENT_S):
        return border
    before, now = stream.append_at(last.position), stream.append_at(unit.position)
    buffer_settings_changed = (before.offset_s, before.window_s) != (now.offset_s, now.window_s)
    return border if buffer_settings_changed else None


def _split(segment: _OpenSegment, border: int) -> tuple[_OpenSegment, _OpenSegment]:
    before, after = _OpenSegment(), _OpenSegment()
    for unit in segment.units:
        if unit.position < border:
            before.add(unit)
        else:
            after.add(unit)
    return before, after
