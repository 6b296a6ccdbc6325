"""Computes for how long the picture was black or unchanging while the video played."""

from collector.derive.metrics import Metrics, all_unknown
from collector.derive.screen.timeline import Timeline
from storage.recording import Video

METRICS = ("black_s", "still_s")


def pixel_metrics(video: Video, timeline: Timeline) -> Metrics:
    """Returns the `METRICS` of a video that played."""
    return all_unknown(METRICS, "the pixels were not sampled")
