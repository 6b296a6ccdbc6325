"""Estimates a playback from the times at which its segments arrived.

The modelled player starts with its first segment, and stalls only when it has nothing to play. A segment
can be played once it and its sound have arrived completely. The model has no fitted constant.

Throughout, `position_s` is media time (the position in the video), and `clock_s` is the time in the HAR log.
A span is the range of media time that one request fetched. A hole is a range that no complete span covers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import Literal, NamedTuple

from collector.derive.screen.timeline import MIN_STALL_S
from collector.har_import.timeline import MediaSpan, TrackSpans
from storage.imported import Outage
from storage.session import Stall

# Renditions and tracks are cut a few frames apart. A difference below this tolerance counts neither as
# another segment nor as another stall.
_TOLERANCE_S = 0.25
# A playhead this near to the video's stated duration has reached the end.
_NEAR_END_S = 1

ModelledEnd = Literal["log ended", "time up", "video ended", "hole in the log", "downloads stopped"]


class PlayedStretch(NamedTuple):
    """A stretch of media time that was played from one download of the picture."""

    media_time_s: float
    duration_s: float
    picture: MediaSpan
    sound: MediaSpan | None


@dataclass(frozen=True)
class ModelledPlayback:
    """What the modelled player did.

    Attributes:
        start_s: When the first frame showed, on the log's clock.
        stretches: All that it played, with the ads that are stitched in.
        stalls: The stalls. A stall's position is the seconds of content played before it, without ads.
        skip_count: How often the player skipped segments that it never received.
    """

    start_s: float
    end_s: float
    end_reason: ModelledEnd
    stretches: tuple[PlayedStretch, ...]
    stalls: tuple[Stall, ...]
    skip_count: int

    @property
    def content_stretches(self) -> list[PlayedStretch]:
        """Returns the stretches that are not ads."""
        return [stretch for stretch in self.stretches if not stretch.picture.request.place.ad]


def play(
    tracks: TrackSpans, until_s: float, seconds: float | None = None, outages: Sequence[Outage] = ()
) -> ModelledPlayback | None:
    """Plays one video's downloads, or returns None if no picture arrived.

    Args:
        tracks: The downloads of the picture and of the sound.
        until_s: When the playback ends, unless `seconds` is given.
        seconds: How long the playback lasts, from the first frame.
        outages: The times when a live stream's playlists offered nothing new.
    """
    arrived = [span for span in tracks.picture if span.request.complete]
    if not arrived:
        return None
    # Playback begins at the earliest position that had been requested when the first segment arrived.
    first_arrival_s = min(map(_arrival_s, arrived))
    position_s = min(span.start_s for span in arrived if span.request.started_s <= first_arrival_s)
    # The picture can move once both tracks have their segment for that position.
    first_spans = (
        _TrackCursor(tracks.sound).advance(position_s + _TOLERANCE_S, -inf),
        _TrackCursor(tracks.picture).advance(position_s, -inf),
    )
    start_s = max([first_arrival_s, *(_arrival_s(span) for span in first_spans if span)])

    player = _ModelledPlayer(tracks, outages, start_s, until_s if seconds is None else start_s + seconds)
    end_reason = player.run(position_s)
    if end_reason is None:
        end_reason = "log ended" if seconds is None else "time up"
    return ModelledPlayback(
        start_s=start_s,
        end_s=player.clock_s,
        end_reason=end_reason,
        stretches=tuple(player.stretches),
        stalls=tuple(stall for stall in player.stalls if stall.duration_s >= MIN_STALL_S),
        skip_count=player.skip_count,
    )


class _ModelledPlayer:
    """Steps through media time from one edge of a span to the next, and collects stretches and stalls."""

    def __init__(self, tracks: TrackSpans, outages: Sequence[Outage], start_s: float, end_s: float) -> None:
        self._spans = [*tracks.picture, *tracks.sound]
        self._picture = _TrackCursor(tracks.picture, outages)
        self._sound = _TrackCursor(tracks.sound, outages)
        self._end_s = end_s
        self._content_played_s = 0.0
        self.clock_s = start_s
        self.stretches: list[PlayedStretch] = []
        self.stalls: list[Stall] = []
        self.skip_count = 0

    def run(self, first_position_s: float) -> ModelledEnd | None:
        """Plays until the picture runs out and returns why it did. Returns None if the time is up first."""
        edges_s = {edge_s for span in self._spans for edge_s in (span.start_s, span.end_s)}
        positions_s = sorted(edge_s for edge_s in edges_s if edge_s >= first_position_s)
        is_skipping = False
        for position_s, next_position_s in pairwise([*positions_s, inf]):
            picture = self._picture.advance(position_s, self.clock_s)
            sound = self._sound.advance(position_s, self.clock_s)
            if not picture and is_skipping:
                continue
            is_skipping = not picture and self._picture.skips_hole(position_s, self.clock_s)
            if is_skipping:
                self.skip_count += 1
                continue
            ready_s = max(
                self._picture.ready_s(picture, position_s, self.clock_s),
                self._sound.ready_s(sound, position_s, self.clock_s),
            )
            if ready_s > self.clock_s:
                self._stall_until(ready_s)
            if self.clock_s >= self._end_s:
                break
            if not picture:
                return self._why_no_picture(position_s)
            duration_s = min(next_position_s - position_s, self._end_s - self.clock_s)
            self._play(PlayedStretch(position_s, duration_s, picture, sound))
            if self.clock_s >= self._end_s - 1e-9:
                break
        return None

    def _stall_until(self, ready_s: float) -> None:
        """Waits for the next segment. A stall that closely follows another is counted as part of it."""
        resume_s = min(ready_s, self._end_s)
        open_at_end = ready_s >= self._end_s
        duration_s = resume_s - self.clock_s
        last = self.stalls[-1] if self.stalls else None
        if last and self.clock_s - last.time_s - last.duration_s < _TOLERANCE_S:
            self.stalls[-1] = Stall(last.position_s, last.duration_s + duration_s, last.time_s, open_at_end)
        else:
            self.stalls.append(Stall(self._content_played_s, duration_s, self.clock_s, open_at_end))
        self.clock_s = resume_s

    def _play(self, stretch: PlayedStretch) -> None:
        """Plays a stretch. It is merged into the previous one if from the same download, or very short."""
        last = self.stretches[-1] if self.stretches else None
        is_last_frames = stretch.picture.end_s - stretch.media_time_s < _TOLERANCE_S
        if last and (last.picture is stretch.picture or is_last_frames):
            self.stretches[-1] = last._replace(
                duration_s=last.duration_s + stretch.duration_s, sound=last.sound or stretch.sound
            )
        else:
            self.stretches.append(stretch)
        self.clock_s += stretch.duration_s
        if not stretch.picture.request.place.stitched:
            self._content_played_s += stretch.duration_s

    def _why_no_picture(self, position_s: float) -> ModelledEnd:
        if self._picture.has_more:
            return "hole in the log"
        if _is_at_end(self.stretches[-1].picture, position_s):
            return "video ended"
        return "downloads stopped"


class _TrackCursor:
    """Follows the playhead through the downloads of one track, the picture or the sound."""

    def __init__(self, spans: Sequence[MediaSpan], outages: Sequence[Outage] = ()) -> None:
        self._spans = spans
        self._outages = outages
        # These are the complete spans that the playhead has yet to reach, with the nearest last.
        complete = [span for span in spans if span.request.complete]
        self._ahead = sorted(complete, key=lambda span: span.start_s, reverse=True)
        # These cover the playhead. The flag says whether the span arrived before the playhead reached it.
        self._current: list[tuple[MediaSpan, bool]] = []

    @property
    def has_more(self) -> bool:
        """Returns whether a complete download lies ahead of the playhead."""
        return bool(self._ahead)

    def advance(self, position_s: float, clock_s: float) -> MediaSpan | None:
        """Moves on to `position_s`, and returns the download that plays there, if any.

        If several downloads cover the position, the last one that arrived before the playhead reached it
        is chosen. If none arrived in time, the first to arrive is chosen.
        """
        while self._ahead and self._ahead[-1].start_s <= position_s:
            span = self._ahead.pop()
            self._current.append((span, span.request.ended_s <= clock_s))
        self._current = [(span, in_time) for span, in_time in self._current if span.end_s > position_s]
        if buffered := [span for span, in_time in self._current if in_time]:
            return max(buffered, key=_arrival_s)
        return min((span for span, _ in self._current), key=_arrival_s, default=None)

    def ready_s(self, span: MediaSpan | None, position_s: float, clock_s: float) -> float:
        """Returns when the track can play `span`: minus infinity for at once, and infinity for never."""
        if span is None:
            waits_for_ever = not self.has_more and self._failed_to_get_next(position_s, clock_s)
            return inf if waits_for_ever else -inf
        request = span.request
        # Some players report their buffer level in the URL. If that buffer outlasted the download, there was
        # no stall, whatever the model estimates.
        if request.ended_s - request.started_s < (request.place.buffered_s or 0):
            return -inf
        return request.ended_s

    def skips_hole(self, position_s: float, clock_s: float) -> bool:
        """Returns whether the player itself skipped the hole at `position_s`.

        Otherwise the hole is due to a seek, or to entries that are missing from the log.
        """
        if not self._ahead:
            return False
        after_hole = self._ahead[-1]
        is_live = after_hole.request.place.live
        if is_live and after_hole.request.started_s <= clock_s + _TOLERANCE_S:
            return True
        for span in self._incomplete_beyond(position_s):
            if span.start_s < after_hole.start_s and (is_live or not span.request.cancelled):
                return True
        return bool(self._outages_at(position_s, clock_s))

    def _failed_to_get_next(self, position_s: float, clock_s: float) -> bool:
        """Returns whether the player failed to get what comes next, or a playlist that lists it."""
        for span in self._incomplete_beyond(position_s):
            was_given_up = span.request.cancelled and span.request.ended_s < clock_s
            if not was_given_up:
                return True
        outages = self._outages_at(position_s, clock_s)
        return any(not outage.recovered or outage.end_s > clock_s for outage in outages)

    def _incomplete_beyond(self, position_s: float) -> list[MediaSpan]:
        return [
            span
            for span in self._spans
            if not span.request.complete and span.end_s > position_s + _TOLERANCE_S
        ]

    def _outages_at(self, position_s: float, clock_s: float) -> list[Outage]:
        """Returns the outages that overlap the time from the last request for played media to `clock_s`."""
        if not self._outages:
            return []
        played = [span for span in self._spans if span.request.complete and span.start_s < position_s]
        if not played or _is_at_end(played[-1], position_s):
            return []
        last_request_s = max(span.request.started_s for span in played)
        return [
            outage for outage in self._outages if outage.start_s <= clock_s and outage.end_s >= last_request_s
        ]


def _arrival_s(span: MediaSpan) -> float:
    return span.request.ended_s


def _is_at_end(last_played: MediaSpan, position_s: float) -> bool:
    video_duration_s = last_played.request.place.video_duration_s or inf
    return position_s > video_duration_s - _NEAR_END_S
