"""Reads appended AAC (in ADTS frames) and MP3, which have neither a container nor timestamps."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from collector.media.demux import ADTS_HEADER_BYTES, demux
from collector.media.mse.byte_stream import Append, ByteStream, MediaSegment
from collector.media.mse.framing import Framing
from collector.media.samples import MediaError, Samples, TrackFormat

_MAX_SEGMENT_S = 2.0
# Frames further apart than this were moved by the player, and not by the browser's rounding.
_MAX_GAP_S = 0.005
# An unfinished append leaves a part of one frame, and no ADTS or MP3 frame is longer.
_MAX_FRAME_BYTES = 8191
_ID3_TAG = b"ID3"
_ID3_HEADER_BYTES = 10
_ID3_HAS_FOOTER = 0x10

# A frame's header holds indexes into these tables.
_ADTS_RATES_HZ = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350)
_MPEG1_RATES_HZ = (44100, 48000, 32000)
_MPEG1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
# An MP3 header's versions 3, 2 and 0 stand for MPEG-1, MPEG-2 and MPEG-2.5, each with half the sample rate
# of the one before.
_MPEG1_VERSION = 3
_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}
# The side information at the start of an MP3 frame ends at one of these offsets, depending on the version
# and the number of channels.
_SIDE_INFO_ENDS = (13, 21, 36)
_SAMPLES_PER_AAC_BLOCK = 1024
_BYTES_PER_KILOBIT = 125
_MP3_FORMAT = TrackFormat("audio", "mp3", "")


@dataclass(frozen=True)
class _AudioFrame:
    """Holds one frame, its position in the stream, and the append that brought its last byte."""

    position: int
    data: bytes
    time_s: float
    duration_s: float
    append: Append


def read_bare_audio(stream: ByteStream) -> Iterator[MediaSegment | MediaError]:
    """Yields the stream in segments of two seconds at most, and an error for bytes that are not audio.

    A segment also ends at an ID3 tag, with which each HLS segment begins, and where the player jumps.
    """
    frames: list[_AudioFrame] = []
    for frame in _read_frames(stream):
        if isinstance(frame, MediaError):
            yield frame
            continue
        if frames and not _continues(frames, frame):
            yield _build_segment(frames)
            frames = []
        frames.append(frame)
    if frames:
        yield _build_segment(frames)


def _read_frames(stream: ByteStream) -> Iterator[_AudioFrame | MediaError]:
    """Yields the frames with their times. Each append's frames lie end to end from its `offset_s`."""
    append: Append | None = None
    time_s = 0.0
    end = 0
    for position, data in _FRAMING.packets(stream):
        if position - end > _MAX_FRAME_BYTES:
            yield MediaError(f"the audio data is corrupt: {position - end} bytes are neither AAC nor MP3")
        end = position + len(data)
        if data.startswith(_ID3_TAG) or _is_mp3_index(data):
            continue
        completing = stream.append_at(end - 1)
        if completing is not append:
            append, time_s = completing, completing.offset_s
        _, duration_s = _frame_header(data)
        yield _AudioFrame(position, data, time_s, duration_s, completing)
        time_s += duration_s
    if stream.size - end > _MAX_FRAME_BYTES:
        yield MediaError(f"the audio data is corrupt: {stream.size - end} bytes are neither AAC nor MP3")


def _continues(frames: list[_AudioFrame], frame: _AudioFrame) -> bool:
    last = frames[-1]
    return (
        frame.position == last.position + len(last.data)
        and frame.duration_s == last.duration_s
        and (frame.append.window_s, frame.append.ad) == (last.append.window_s, last.append.ad)
        and abs(frame.time_s - last.time_s - last.duration_s) < _MAX_GAP_S
        and (len(frames) + 1) * frame.duration_s <= _MAX_SEGMENT_S
    )


def _build_segment(frames: list[_AudioFrame]) -> MediaSegment | MediaError:
    sizes = np.array([len(frame.data) for frame in frames])
    audio_format = _MP3_FORMAT
    if _is_adts(frames[0].data):
        # Only a decoder can tell HE-AAC from AAC-LC, because their ADTS headers are the same.
        # FFmpeg reads nothing from a single frame, so the frames are passed to it twice.
        try:
            tracks = demux(b"".join(frame.data for frame in frames) * 2, "aac")
        except MediaError as error:
            return error
        if not tracks:
            return MediaError("the aac data is corrupt: no frame can be read")
        audio_format, sizes = tracks[0].format, sizes - ADTS_HEADER_BYTES
    times_s = np.array([frame.time_s for frame in frames])
    durations_s = np.array([frame.duration_s for frame in frames])
    samples = Samples(audio_format, times_s, durations_s, sizes, np.full(len(frames), True))
    return MediaSegment(frames[0].position, frames[-1].position + len(frames[-1].data), [samples])


def _is_adts(header: bytes) -> bool:
    layer_bits = header[1] & 0x06
    return layer_bits == 0


def _is_mp3_index(frame: bytes) -> bool:
    """Returns whether this is the seek table that MP3 encoders put into a first frame. It is not played."""
    return not _is_adts(frame) and any(frame.startswith((b"Xing", b"Info"), end) for end in _SIDE_INFO_ENDS)


def _frame_header(header: bytes) -> tuple[int, float]:
    """Returns a frame's size in bytes and its duration, or zeros if the header is not valid."""
    return _adts_header(header) if _is_adts(header) else _mp3_header(header)


def _adts_header(header: bytes) -> tuple[int, float]:
    rate_index = (header[2] >> 2) & 0x0F
    size = (int.from_bytes(header[3:6]) >> 5) & 0x1FFF
    if rate_index >= len(_ADTS_RATES_HZ) or size <= ADTS_HEADER_BYTES:
        return 0, 0.0
    blocks = (header[6] & 0x03) + 1
    return size, blocks * _SAMPLES_PER_AAC_BLOCK / _ADTS_RATES_HZ[rate_index]


def _mp3_header(header: bytes) -> tuple[int, float]:
    version = (header[1] >> 3) & 0x03
    bitrate_index = header[2] >> 4
    rate_index = (header[2] >> 2) & 0x03
    padding_bytes = (header[2] >> 1) & 0x01
    if version == _MPEG1_VERSION:
        kbps, sample_count = _MPEG1_KBPS[bitrate_index], 1152
    else:
        kbps, sample_count = _MPEG2_KBPS[bitrate_index], 576
    if rate_index >= len(_MPEG1_RATES_HZ) or not kbps:
        return 0, 0.0
    rate_hz = _MPEG1_RATES_HZ[rate_index] // _RATE_DIVISORS[version]
    # The size is the duration times the bitrate.
    return sample_count * kbps * _BYTES_PER_KILOBIT // rate_hz + padding_bytes, sample_count / rate_hz


def _id3_tag_size(header: bytes) -> int:
    content_bytes = 0
    for byte in header[6:10]:  # The length is written in groups of seven bits.
        content_bytes = (content_bytes << 7) | (byte & 0x7F)
    footer_bytes = _ID3_HEADER_BYTES if header[5] & _ID3_HAS_FOOTER else 0
    return _ID3_HEADER_BYTES + content_bytes + footer_bytes


def _packet_size(header: bytes) -> int:
    if header.startswith(_ID3_TAG):
        return _id3_tag_size(header)
    size, _ = _frame_header(header)
    return size


# A packet begins with an ID3 tag, an ADTS header, or the header of MPEG audio layer III.
_FRAMING = Framing(re.compile(rb"ID3|\xff[\xf0\xf1\xf8\xf9\xe2\xe3\xf2\xf3\xfa\xfb]"), _packet_size)
