"""How a session went, moment by moment, in seconds since its page was opened."""

from dataclasses import dataclass

import numpy as np

from collector.derive.network.downloads import read_transfers
from collector.derive.screen.content import content_of
from collector.derive.screen.timeline import build_timeline
from scoring.wall_time import wall_s
from storage.recording import Recording
from storage.session import Session


@dataclass(frozen=True)
class DownloadSpan:
    start_s: float
    end_s: float
    bytes: int


@dataclass(frozen=True)
class Course:
    """`seconds_s` and `segments_s` say when each of the session's came on. `buffer` is times and seconds."""

    seconds_s: list[float]
    segments_s: list[float]
    end_s: float
    buffer: list[tuple[float, float]]
    downloads: list[DownloadSpan]


def course_of(session: Session, recording: Recording | None) -> Course:
    """Without a recording there is no buffer and no download."""
    played_s = [*(second.second for second in session.seconds), *(each.start_s for each in session.segments)]
    times_s = [wall_s(session, at) for at in played_s]
    end_s, buffer, downloads = wall_s(session, session.played_s or 0), [], []
    if recording:
        transfers = read_transfers(recording.har)
        downloads = [
            DownloadSpan(each.start_s, each.end_s, each.size) for each in transfers if each.role == "media"
        ]
        content = content_of(recording, transfers)
        timeline = build_timeline(content, recording)
        if content.video:
            buffer = [(event.time_s, event.buffered_s) for event in content.video.events]
        if timeline and timeline.shown:  # the frames' own times, which allow for ads
            ends_s = np.cumsum([piece.duration_s for piece in timeline.shown])
            pieces = np.searchsorted(ends_s[:-1], np.array(played_s) + 0.01)
            times_s, end_s = [timeline.shown[number].time_s for number in pieces], timeline.end_s
    count = len(session.seconds)
    return Course(times_s[:count], times_s[count:], end_s, buffer, downloads)
