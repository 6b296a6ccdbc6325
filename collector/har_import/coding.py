"""The picture and the sound of what was played: measured where there was a body, and else estimated."""

from dataclasses import dataclass, replace

from collector.har_import.buffer import Shown
from collector.har_import.merging import filled
from storage.imported import Hints, ImportedTrack, MediaRequest

ASSUMED_AUDIO_KBPS = 128.0

_TS_PAYLOAD = 184 / 188
# In MPEG-TS each frame has a PES header, and on average half of its last packet is stuffing.
_TS_BYTES_A_FRAME = 19 + 184 / 2


@dataclass(frozen=True)
class Coding:
    """`sound` is None for a silent video. `assumed` names what neither the log nor a manifest gave."""

    picture: ImportedTrack
    sound: ImportedTrack | None
    assumed: frozenset[str]


def coding_of(shown: Shown, hints: Hints) -> Coding:
    request = shown.picture.request
    place = request.place
    picture = with_hints(place.picture, hints)
    assumed = {name for name, value in vars(picture).items() if value != getattr(place.picture, name)}
    sound = None
    if shown.sound:
        sound = shown.sound.request.place.sound
        if sound.kbps is None:
            sound = replace(sound, kbps=_payload_kbps(shown.sound.request))
            assumed.add("audio_kbps")
    elif place.muxed is not False or place.sound.codec:
        sound = place.sound
        if sound.kbps is None and hints.audio_kbps:
            sound = replace(sound, kbps=hints.audio_kbps)
            assumed.add("audio_kbps")
    if picture.kbps is None and (kbps := _payload_kbps(request)):
        if request.transport_stream:
            kbps -= (picture.fps or 0) * _TS_BYTES_A_FRAME * 8 / 1000
        if sound and not shown.sound and place.muxed is not False:
            kbps -= sound.kbps or min(ASSUMED_AUDIO_KBPS, kbps / 2)
            assumed |= set() if sound.kbps else {"audio_share"}
        picture = replace(picture, kbps=kbps if kbps > 0 else None)
        assumed.add("kbps")
    return Coding(picture, sound, frozenset(assumed))


def with_hints(picture: ImportedTrack, hints: Hints) -> ImportedTrack:
    width = round(picture.height * hints.aspect / 2) * 2 if picture.height and hints.aspect else None
    return filled(picture, ImportedTrack(hints.codec, width, fps=hints.fps))


def _payload_kbps(request: MediaRequest) -> float | None:
    if not request.bytes or not request.place.duration_s:
        return None
    return (
        request.bytes * (_TS_PAYLOAD if request.transport_stream else 1) * 8 / 1000 / request.place.duration_s
    )
