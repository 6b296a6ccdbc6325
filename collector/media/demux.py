"""Reads samples from containers other than MP4, through FFmpeg."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from collector.media.qp.reader import QpReader
from collector.media.samples import ENCRYPTED, MediaError, Samples, TrackFormat, header_digest

WEBM_HEADER = b"\x1a\x45\xdf\xa3"
ADTS_HEADER_BYTES = 7

# The format is detected here, not by FFmpeg, which would also accept a playlist and open the files it lists.
_FORMATS_BY_SIGNATURE = {
    b"\x47": "mpegts",
    WEBM_HEADER: "matroska",
    b"ID3": "aac",
    b"\xff\xf1": "aac",
    b"\xff\xf9": "aac",
}
# Our names for codecs, where they differ from FFmpeg's.
_CODEC_NAMES = {"hevc": "h265", "aac": "aaclc", "aac_latm": "aaclc"}
# PyAV 18 refuses a file whose tags are not UTF-8 unless it is told otherwise. PyAV 19 has no such option.
_OPEN_OPTIONS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
# FFmpeg tags a transport stream's track with its type, or with the name that a descriptor registers for it.
_SAMPLE_AES_TAGS = ("\xdb\0\0\0", "zavc")
# A sample that lasts this many times the usual duration is a still picture, or precedes lost samples.
_LONG_SAMPLE_FACTOR = 1.5

_Stream = av.VideoStream | av.AudioStream


class _Packet(NamedTuple):
    """Holds what is kept of one of FFmpeg's packets, which is one sample."""

    time_s: float
    duration_s: float
    size: int
    keyframe: bool


def can_demux(data: bytes) -> bool:
    """Returns whether `data` begins like MPEG-TS, WebM or AAC."""
    return _detect_format(data) is not None


def demux(data: bytes, format_name: str | None = None, qp: QpReader | None = None) -> list[Samples]:
    """Reads the first video track and the first audio track, as far as `data` goes.

    Args:
        data: The container's bytes.
        format_name: FFmpeg's name for the container. By default it is detected from the first bytes.
        qp: Reads the video samples' quantisers, if given.

    Raises:
        MediaError: The format is unknown, or the data is corrupt.
    """
    format_name = format_name or _detect_format(data)
    if format_name is None:
        raise MediaError("the media is not MP4, MPEG-TS, WebM or AAC")
    try:
        with av.open(io.BytesIO(data), "r", format=format_name, **_OPEN_OPTIONS) as container:
            return _read_tracks(container, qp, has_adts_headers=format_name != "matroska")
    except av.FFmpegError as error:
        raise MediaError(f"the {format_name} data is corrupt: {error.strerror}") from error


def _detect_format(data: bytes) -> str | None:
    return next(
        (name for signature, name in _FORMATS_BY_SIGNATURE.items() if data.startswith(signature)), None
    )


def _read_tracks(
    container: av.container.InputContainer, qp: QpReader | None, *, has_adts_headers: bool
) -> list[Samples]:
    streams: list[_Stream] = [*container.streams.video[:1], *container.streams.audio[:1]]
    packets: dict[int, list[_Packet]] = {stream.index: [] for stream in streams}
    video_contents = []
    damaged = False
    for packet in _packets(container, streams):
        damaged = damaged or packet.is_corrupt
        if packet.size and packet.pts is not None:
            time_s = float(packet.pts * packet.time_base)
            duration_s = float((packet.duration or 0) * packet.time_base)
            packets[packet.stream.index].append(_Packet(time_s, duration_s, packet.size, packet.is_keyframe))
            if qp and packet.stream.type == "video":
                video_contents.append(bytes(packet))
    tracks = [
        _samples(stream, packets[stream.index], has_adts_headers=has_adts_headers, damaged=damaged)
        for stream in streams
        if packets[stream.index]
    ]
    if qp and video_contents:
        tracks[0] = qp.read(tracks[0], video_contents)
    return tracks


def _packets(container: av.container.InputContainer, streams: list[_Stream]) -> Iterator[Any]:
    # After the last packet, PyAV 18 can raise IndexError if a transport stream has gained a track on the way.
    with contextlib.suppress(IndexError):
        if streams:
            yield from container.demux(streams)


def _samples(stream: _Stream, packets: list[_Packet], *, has_adts_headers: bool, damaged: bool) -> Samples:
    if stream.codec_context is None:
        raise MediaError("a track has a codec that FFmpeg does not know")
    times_s, durations_s, sizes, keyframes = map(np.array, zip(*packets, strict=True))
    if len(packets) > 1:
        durations_s = _true_durations_s(times_s, durations_s, damaged=damaged)
    ffmpeg_codec = stream.codec_context.codec.canonical_name
    codec = _CODEC_NAMES.get(ffmpeg_codec, ffmpeg_codec)
    config = stream.codec_context.extradata or b""
    # Trailing zeros are stripped, because FFmpeg sometimes includes the next start code's first zero.
    digest = header_digest(config.rstrip(b"\0"))
    if isinstance(stream, av.VideoStream):
        width, height = stream.codec_context.width, stream.codec_context.height
        qp_unread = ENCRYPTED if _is_encrypted(stream) else None
        track_format = TrackFormat("video", codec, digest, width, height, config, qp_unread)
    else:
        if has_adts_headers and ffmpeg_codec == "aac":
            sizes = sizes - ADTS_HEADER_BYTES
        if (stream.codec_context.profile or "").startswith("HE-AAC"):
            codec = "heaac"
        track_format = TrackFormat("audio", codec, digest)
    return Samples(track_format, times_s, durations_s, sizes, keyframes)


def _is_encrypted(stream: av.VideoStream) -> bool:
    """Returns whether a WebM track names a key, or a transport stream's track has the type of SAMPLE-AES."""
    try:
        codec_tag = stream.codec_context.codec_tag
    except UnicodeDecodeError as error:  # PyAV reads the tag as ASCII, which that type is not.
        codec_tag = error.object.decode("latin-1")
    return "enc_key_id" in stream.metadata or codec_tag in _SAMPLE_AES_TAGS


def _true_durations_s(
    times_s: NDArray[np.float64], stated_s: NDArray[np.float64], *, damaged: bool
) -> NDArray[np.float64]:
    """Lets each sample last until the next, because stated durations are rounded or merely nominal."""
    order = np.argsort(times_s)
    steps_s = np.diff(times_s[order])
    usual_s = np.quantile(steps_s, 0.5, method="lower")
    is_long = steps_s > _LONG_SAMPLE_FACTOR * usual_s
    if damaged:  # The gap that lost frames leave must not be mistaken for a still picture.
        steps_s[is_long] = usual_s
    # The last sample has no next one. Its stated duration is used only if it is long, as for a still picture.
    last_s = stated_s[order[-1]]
    if last_s <= _LONG_SAMPLE_FACTOR * usual_s:
        last_s = steps_s[~is_long].mean()
    durations_s = np.empty_like(times_s)
    durations_s[order] = np.append(steps_s, last_s)
    return durations_s
