"""Measures a segment's body, and adds the result to what its manifest or its URL says.

Both are kept in a `Place`, which describes what one request fetched: its video, rendition, times and tracks.
"""

import struct
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from collector.har_import.har.bodies import BodySummary
from collector.media.mp4.fragments import FragmentReader
from collector.media.samples import MediaError, Samples, frame_rate
from storage.imported import ImportedTrack, Place
from storage.recording import TrackKind

# A body that is much shorter or longer than its manifest says was cut, or is not that segment.
_MIN_DURATION_RATIO = 0.5
_MAX_DURATION_RATIO = 2.0


def with_measured_body(place: Place, body: BodySummary, init_data: bytes) -> Place:
    """Returns the place with the tracks that the body holds, and with measured times for estimated ones.

    A body that is missing, damaged or of the wrong length changes nothing. `init_data` is the
    initialization segment, which an MP4 fragment needs unless it brings its own.
    """
    try:
        samples = body.samples or FragmentReader().read((body.moov_boxes or init_data) + body.moof_boxes)
    except (MediaError, struct.error):
        return place
    picture, picture_s = _measure_track(samples, "video")
    sound, sound_s = _measure_track(samples, "audio")
    duration_s = picture_s or sound_s
    if not duration_s:
        return place
    if place.by_share or place.duration_s is None:
        place = replace(place, duration_s=duration_s)
        # A fragment's own time counts from the start of the file that it is a part of.
        if body.moof_boxes and place.number in (None, 1) and place.matched_by != "nothing":
            start_s = min(float(run.times_s.min()) for run in samples if len(run.times_s))
            place = replace(place, start_s=max(start_s, 0), by_share=False)
    elif not _MIN_DURATION_RATIO < duration_s / place.duration_s < _MAX_DURATION_RATIO:
        return place
    return replace(
        place,
        kind="video" if picture else "audio",
        muxed=bool(picture and sound),
        picture=picture or ImportedTrack(),
        sound=sound or place.sound,
    )


def _measure_track(samples: Sequence[Samples], kind: TrackKind) -> tuple[ImportedTrack | None, float]:
    """Returns the track of this kind and its duration, or None and 0 if there is none."""
    runs = [run for run in samples if run.format.kind == kind]
    duration_s = sum(float(run.durations_s.sum()) for run in runs)
    if duration_s <= 0:
        return None, 0.0
    track_format = runs[0].format
    total_bytes = sum(int(run.sizes.sum()) for run in runs)
    track = ImportedTrack(
        codec=track_format.codec,
        width=track_format.width or None,
        height=track_format.height or None,
        fps=frame_rate(np.concatenate([run.durations_s for run in runs])) if kind == "video" else None,
        kbps=total_bytes * 8 / 1000 / duration_s,
    )
    return track, duration_s
