"""Computes for how long the picture was black or unchanging while the video played.

The page script samples the picture about once a second. Each sample stands for the time nearest to it.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from math import inf
from typing import NamedTuple

from collector.derive.metrics import Metrics, all_unknown
from collector.derive.screen.timeline import Timeline
from storage.recording import PixelSample, PixelsUnread, Video

METRICS = ("black_s", "still_s")

# These two are on the samples' scale, from 0 for black to 255 for white. A dark scene has some brighter part.
_MAX_BLACK_LEVEL = 8.0
# An encoder codes the same picture a little differently at each keyframe.
_MAX_STILL_CHANGE = 3.0
# A single black sample may be a fade between two scenes, and two equal ones a moment's rest.
_MIN_BLACK_SAMPLES = 2
_MIN_STILL_SAMPLES = 3
# A sample says nothing of a time that is further from it.
_MAX_REACH_S = 1.0
_MIN_SAMPLED_SHARE = 0.8
_UNREAD_REASONS: dict[PixelsUnread | None, str] = {
    "cross-origin": "the page may not read the pixels of media from another origin",
    "drm": "the page may not read the pixels of a video with DRM",
    "unsupported": "the browser gave the pixels in no format that can be read",
    None: "the pixels were not sampled throughout",
}


class _PlayedSample(NamedTuple):
    """Describes a sample that was taken while the content played.

    Attributes:
        seconds: The playing time that it stands for.
        picture: A number that it shares with the samples next to it if they show the same picture.
    """

    seconds: float
    is_black: bool
    picture: int


def pixel_metrics(video: Video, timeline: Timeline) -> Metrics:
    """Returns the `METRICS` of a video that played."""
    samples = list(_played_samples(video.pixels, timeline))
    if not samples or _seconds(samples) < _MIN_SAMPLED_SHARE * timeline.seconds_in("playing"):
        return all_unknown(METRICS, _UNREAD_REASONS[video.pixels_unread])
    black_s = still_s = 0.0
    for is_black, group in groupby(samples, lambda sample: sample.is_black):
        run = list(group)
        if not is_black:
            pictures = [list(same) for _, same in groupby(run, lambda sample: sample.picture)]
            still_s += sum(_seconds(same) for same in pictures if len(same) >= _MIN_STILL_SAMPLES)
        elif len(run) >= _MIN_BLACK_SAMPLES:
            black_s += _seconds(run)
    return {"black_s": black_s, "still_s": still_s}


def _played_samples(samples: Sequence[PixelSample], timeline: Timeline) -> Iterator[_PlayedSample]:
    """Yields the samples that were taken neither in a wait nor in an ad."""
    spans = [span for span in timeline.spans if span.state == "playing"]
    played = []
    picture = 0
    for sample in samples:
        if sample.change is None or sample.change > _MAX_STILL_CHANGE:
            picture += 1
        if any(span.start_s <= sample.time_s < span.end_s for span in spans):
            played.append((sample, picture))

    midpoints_s = [(earlier.time_s + later.time_s) / 2 for (earlier, _), (later, _) in pairwise(played)]
    edges_s = [-inf, *midpoints_s, inf]
    for index, (sample, picture) in enumerate(played):
        from_s = max(edges_s[index], sample.time_s - _MAX_REACH_S)
        until_s = min(edges_s[index + 1], sample.time_s + _MAX_REACH_S)
        seconds = sum(max(min(until_s, span.end_s) - max(from_s, span.start_s), 0) for span in spans)
        yield _PlayedSample(seconds, sample.brightest <= _MAX_BLACK_LEVEL, picture)


def _seconds(samples: Sequence[_PlayedSample]) -> float:
    return sum(sample.seconds for sample in samples)
