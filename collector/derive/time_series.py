"""Lays a session's quality, buffer and downloads on one time axis, for charts.

All times are seconds since the page was opened.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from collector.derive.network.downloads import read_transfers
from collector.derive.screen.accounting import build_timeline
from collector.derive.screen.content import content_of
from collector.derive.screen.timeline import PlayedFrame
from scoring.wall_time import wall_time_s
from storage.recording import Recording
from storage.session import Session

# A position on the border between two frames belongs to the later one, however it was rounded.
_ROUNDING_S = 0.01


@dataclass(frozen=True)
class DownloadSpan:
    """Says when one media request began and ended, and how many bytes it brought."""

    start_s: float
    end_s: float
    bytes: int


@dataclass(frozen=True)
class SessionTimeSeries:
    """Holds what a chart of one session needs beyond the session itself.

    Attributes:
        seconds_s: When each of `Session.seconds` came on screen.
        segments_s: When each of `Session.segments` came on screen.
        end_s: When watching ended.
        buffer: Pairs of a time and the seconds of media that were buffered then.
        downloads: The media requests.
    """

    seconds_s: list[float]
    segments_s: list[float]
    end_s: float
    buffer: list[tuple[float, float]]
    downloads: list[DownloadSpan]


def time_series_of(session: Session, recording: Recording | None) -> SessionTimeSeries:
    """Returns a session's time series. Without a recording, `buffer` and `downloads` are empty."""
    buffer, downloads, timeline = [], [], None
    if recording:
        transfers = read_transfers(recording.har)
        media = [transfer for transfer in transfers if transfer.role == "media"]
        downloads = [DownloadSpan(transfer.start_s, transfer.end_s, transfer.size) for transfer in media]
        content = content_of(recording, transfers)
        timeline = build_timeline(content, recording)
        if content.video:
            buffer = [(event.time_s, event.buffered_s) for event in content.video.events]

    second_positions_s = [second.second for second in session.seconds]
    segment_positions_s = [segment.start_s for segment in session.segments]
    # The frames' own times are better than the session's, because they allow for ads.
    if timeline and timeline.frames:
        seconds_s = _times_on_screen_s(timeline.frames, second_positions_s)
        segments_s = _times_on_screen_s(timeline.frames, segment_positions_s)
        end_s = timeline.end_s
    else:
        seconds_s = [wall_time_s(session, position_s) for position_s in second_positions_s]
        segments_s = [wall_time_s(session, position_s) for position_s in segment_positions_s]
        end_s = wall_time_s(session, session.played_s or 0)
    return SessionTimeSeries(seconds_s, segments_s, end_s, buffer, downloads)


def _times_on_screen_s(frames: Sequence[PlayedFrame], positions_s: Sequence[float]) -> list[float]:
    """Converts positions in played time to the times at which their frames appeared."""
    frame_ends_s = np.cumsum([frame.duration_s for frame in frames])
    indexes = np.searchsorted(frame_ends_s[:-1], np.array(positions_s) + _ROUNDING_S)
    return [frames[index].time_s for index in indexes]
