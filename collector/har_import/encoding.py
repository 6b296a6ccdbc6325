"""Estimates how a played stretch was encoded: its codecs, picture size, frame rate and bitrates.

A stretch is a range of the video that was played from one download. Values from a response body or a
manifest are kept. The rest comes from the downloads' sizes and the user's hints (options such as --fps).
"""

from dataclasses import dataclass, replace
from typing import Literal

from collector.har_import.buffer_model import PlayedStretch
from collector.har_import.merging import fill_missing
from storage.imported import Hints, ImportedTrack, MediaRequest

ASSUMED_AUDIO_KBPS = 128.0

# An MPEG-TS packet has 188 bytes, of which 4 are its header.
_TS_PAYLOAD_SHARE = 184 / 188
# Each frame also has a PES header, and on average half of its last packet is stuffing.
_TS_OVERHEAD_BYTES_PER_FRAME = 19 + 184 / 2

# These are the facts that may have to be assumed. "audio_share" is how much of a segment is sound.
Assumption = Literal["codec", "width", "fps", "kbps", "audio_kbps", "audio_share"]


@dataclass(frozen=True)
class StretchEncoding:
    """The picture and the sound of a played stretch.

    Attributes:
        sound: None for a silent video.
        assumed: What neither the log nor a manifest gave.
    """

    picture: ImportedTrack
    sound: ImportedTrack | None
    assumed: frozenset[Assumption]


def estimate_encoding(stretch: PlayedStretch, hints: Hints) -> StretchEncoding:
    """Returns all that is known or can be estimated of a stretch's picture and sound."""
    request = stretch.picture.request
    place = request.place
    picture = with_hints(place.picture, hints)
    hinted: tuple[Assumption, ...] = ("codec", "width", "fps")
    assumed = {name for name in hinted if getattr(picture, name) != getattr(place.picture, name)}

    may_be_muxed = place.muxed is not False
    sound = None
    if stretch.sound:
        sound = stretch.sound.request.place.sound
        if sound.kbps is None:
            sound = replace(sound, kbps=_payload_kbps(stretch.sound.request))
            assumed.add("audio_kbps")
    elif may_be_muxed or place.sound.codec:
        sound = place.sound
        if sound.kbps is None and hints.audio_kbps:
            sound = replace(sound, kbps=hints.audio_kbps)
            assumed.add("audio_kbps")

    kbps = _payload_kbps(request)
    if picture.kbps is None and kbps:
        if request.transport_stream:
            kbps -= (picture.fps or 0) * _TS_OVERHEAD_BYTES_PER_FRAME * 8 / 1000
        if sound and may_be_muxed and not stretch.sound:  # the download holds the sound too
            if sound.kbps:
                kbps -= sound.kbps
            else:
                kbps -= min(ASSUMED_AUDIO_KBPS, kbps / 2)
                assumed.add("audio_share")
        picture = replace(picture, kbps=kbps if kbps > 0 else None)
        assumed.add("kbps")
    return StretchEncoding(picture, sound, frozenset(assumed))


def with_hints(picture: ImportedTrack, hints: Hints) -> ImportedTrack:
    """Returns the picture with the user's codec, aspect ratio and frame rate, where it lacks its own."""
    even_width = None
    if picture.height and hints.aspect:
        even_width = round(picture.height * hints.aspect / 2) * 2
    return fill_missing(picture, ImportedTrack(codec=hints.codec, width=even_width, fps=hints.fps))


def _payload_kbps(request: MediaRequest) -> float | None:
    """Returns a download's size over its duration, without the headers of MPEG-TS packets."""
    if not request.bytes or not request.place.duration_s:
        return None
    payload_bytes = request.bytes * _TS_PAYLOAD_SHARE if request.transport_stream else request.bytes
    return payload_bytes * 8 / 1000 / request.place.duration_s
