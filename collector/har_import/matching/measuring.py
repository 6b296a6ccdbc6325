"""Adds what a request's body shows to what its manifest or URL says."""

import struct
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from collector.har_import.har.bodies import Body
from collector.media.mp4.fragments import FragmentReader
from collector.media.samples import MediaError, Samples, frame_rate
from storage.imported import ImportedTrack, Place
from storage.recording import TrackKind

# A body that is much shorter or longer than its manifest says was cut, or is not that segment.
_AGREEMENT = (0.5, 2.0)


def measured(place: Place, body: Body, header: bytes) -> Place:
    """`header` is the initialization segment that an MP4 fragment needs."""
    try:
        samples = body.samples or FragmentReader().read((body.header or header) + body.fragments)
    except (MediaError, struct.error):
        return place
    picture, picture_s = _track(samples, "video")
    sound, sound_s = _track(samples, "audio")
    if not (duration_s := picture_s or sound_s):
        return place
    if place.by_share or place.duration_s is None:
        place = replace(place, duration_s=duration_s)
        # A fragment's own time counts from the start of the file that it is a part of.
        if body.fragments and place.number in (None, 1) and place.matched_by != "nothing":
            start_s = min(float(each.times_s.min()) for each in samples if len(each.times_s))
            place = replace(place, start_s=max(start_s, 0), by_share=False)
    elif not _AGREEMENT[0] < duration_s / place.duration_s < _AGREEMENT[1]:
        return place
    return replace(
        place,
        kind="video" if picture else "audio",
        muxed=bool(picture and sound),
        picture=picture or ImportedTrack(),
        sound=sound or place.sound,
    )


def _track(samples: Sequence[Samples], kind: TrackKind) -> tuple[ImportedTrack | None, float]:
    own = [each for each in samples if each.format.kind == kind]
    duration_s = sum(float(each.durations_s.sum()) for each in own)
    if duration_s <= 0:
        return None, 0.0
    found = own[0].format
    fps = frame_rate(np.concatenate([each.durations_s for each in own])) if kind == "video" else None
    kbps = sum(int(each.sizes.sum()) for each in own) * 8 / 1000 / duration_s
    return ImportedTrack(found.codec, found.width or None, found.height or None, fps, kbps), duration_s
