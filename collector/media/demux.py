"""Samples from containers other than MP4, through FFmpeg."""

import hashlib
import io

import av
import numpy as np

from collector.media.samples import Format, MediaError, Samples

WEBM_HEADER = b"\x1a\x45\xdf\xa3"
# FFmpeg is told the format, because some that it could detect (playlists) make it open other files.
_SIGNATURES = {
    b"\x47": "mpegts",
    WEBM_HEADER: "matroska",
    b"ID3": "aac",
    b"\xff\xf1": "aac",
    b"\xff\xf9": "aac",
}
_CODECS = {"hevc": "h265", "aac": "aaclc", "aac_latm": "aaclc"}
_ADTS_HEADER_BYTES = 7


def can_demux(data: bytes) -> bool:
    return data.startswith(tuple(_SIGNATURES))


def demux(data: bytes, name: str | None = None) -> list[Samples]:
    """The first video and audio tracks, as far as `data` goes. `name` is FFmpeg's for the format."""
    name = name or next((name for signature, name in _SIGNATURES.items() if data.startswith(signature)), None)
    if name is None:
        raise MediaError("the media is not MP4, MPEG-TS, WebM or AAC")
    try:
        with av.open(io.BytesIO(data), "r", format=name, metadata_errors="ignore") as container:
            streams: list[av.VideoStream | av.AudioStream] = [
                *container.streams.video[:1],
                *container.streams.audio[:1],
            ]
            packets: dict[int, list[tuple[float, float, int, bool]]] = {
                stream.index: [] for stream in streams
            }
            for packet in container.demux(streams):
                if packet.size and packet.pts is not None:
                    unit = packet.time_base
                    packets[packet.stream.index].append(
                        (
                            float(packet.pts * unit),
                            float((packet.duration or 0) * unit),
                            packet.size,
                            packet.is_keyframe,
                        )
                    )
            return [
                _samples(s, packets[s.index], adts=name != "matroska") for s in streams if packets[s.index]
            ]
    except av.FFmpegError as error:
        raise MediaError(f"the {name} data is corrupt: {error.strerror}") from error


def _samples(
    stream: av.VideoStream | av.AudioStream, packets: list[tuple[float, float, int, bool]], *, adts: bool
) -> Samples:
    times_s, durations_s, sizes, keyframes = map(np.array, zip(*packets, strict=True))
    if stream.codec_context is None:
        raise MediaError("a track has a codec that FFmpeg does not know")
    codec = stream.codec_context.codec.canonical_name
    # FFmpeg sometimes takes the next start code's first zero for part of the header.
    digest = hashlib.sha256((stream.codec_context.extradata or b"").rstrip(b"\0")).hexdigest()[:12]
    if len(packets) > 1:
        # The packets' own durations are rounded, or guessed from a nominal rate.
        order = np.argsort(times_s)
        steps = np.diff(times_s[order])
        durations_s[order] = np.append(steps, steps.mean())
    if isinstance(stream, av.VideoStream):
        found = Format("video", _CODECS.get(codec, codec), digest, stream.width, stream.height)
    else:
        if adts and codec == "aac":
            sizes = sizes - _ADTS_HEADER_BYTES
        efficient = (stream.profile or "").startswith("HE-AAC")
        found = Format("audio", "heaac" if efficient else _CODECS.get(codec, codec), digest)
    return Samples(found, times_s, durations_s, sizes, keyframes)
