"""Decides which videos are live streams, so that the live edge is not mistaken for a video's end."""

from collections import Counter
from dataclasses import replace

from collector.derive.network.downloads import Transfer
from storage.recording import ENDLESS_S, Video

# A video is live if its duration is still open this long after its first frame. A clip that is appended all
# at once also has no duration, but only for a moment.
_MIN_OPEN_ENDED_S = 1.0


def with_liveness(video: Video) -> Video:
    """Returns the video with `live` set if its duration shows that, and with no duration if it is live."""
    duration_s, live = video.duration_s, video.live
    if duration_s is None and video.open_ended_s is None:
        # Recordings from before 0.4.0 can lack the duration of a clip whose source changed as it ended.
        duration_s = next((event.media_time_s for event in video.events if event.type == "ended"), None)
    if live is None and video.frames:
        open_ended_for_s = (video.open_ended_s or 0) - video.frames[0].time_s
        if duration_s is None or duration_s >= ENDLESS_S or open_ended_for_s >= _MIN_OPEN_ENDED_S:
            live = True
    return replace(video, duration_s=None if live else duration_s, live=live)


def with_polled_manifests(videos: tuple[Video, ...], transfers: list[Transfer]) -> tuple[Video, ...]:
    """If the page kept reloading a manifest, marks as live the MSE videos whose liveness is unknown."""
    manifests = [transfer for transfer in transfers if transfer.role in ("hls", "dash")]
    request_counts = Counter(manifest.url_without_query for manifest in manifests)
    # Each attempt to play a video requests its manifest once. One extra request is not yet polling.
    if max(request_counts.values(), default=0) <= len(videos) + 1:
        return videos
    return tuple(
        replace(video, live=True) if video.live is None and video.delivery == "mse" else video
        for video in videos
    )
