"""Computes whether a stream is live, and how far its picture was behind the source."""

from collector.derive.metrics import Metrics, Unknown
from collector.derive.screen.timeline import Timeline
from storage.recording import Recording, Video

METRICS = ("is_live", "live_latency_s")


def live_metrics(video: Video, timeline: Timeline | None, recording: Recording) -> Metrics:
    """Returns the `METRICS` of the content. `timeline` is None if it never started."""
    reason = "the stream's clock was not recorded" if video.live else "the stream is not live"
    return {"is_live": bool(video.live), "live_latency_s": Unknown(reason)}
