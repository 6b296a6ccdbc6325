"""The buffer model: a player that starts with its first segment, and stalls only when it has nothing to play.

It has no fitted constant. A segment can be played once its last byte is there, and needs its sound too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import NamedTuple

from collector.derive.screen.timeline import SHORTEST_STALL_S
from storage.imported import MediaRequest, Outage
from storage.session import Stall

# Renditions and tracks are cut a few frames apart, which makes neither a segment nor a second stall.
_SLIVER_S = 0.25


class Span(NamedTuple):
    """A request, and the stretch of its video that it fetched."""

    start_s: float
    end_s: float
    request: MediaRequest


class Shown(NamedTuple):
    media_time_s: float
    duration_s: float
    picture: Span
    sound: Span | None


@dataclass(frozen=True)
class Playback:
    """`end_reason` is `log`, `time`, `ended`, `gap` or `downloads`. Stall positions count content only.

    `skips` counts the times that the player went on after segments that it never got.
    """

    start_s: float
    end_s: float
    end_reason: str
    shown: tuple[Shown, ...]
    stalls: tuple[Stall, ...]
    skips: int = 0


class _Track:
    """Follows the playhead through one track's downloads."""

    def __init__(self, spans: Sequence[Span], outages: Sequence[Outage] = ()) -> None:
        self._spans = spans
        self._outages = outages
        self._coming = sorted((s for s in spans if s.request.complete), key=lambda s: s.start_s, reverse=True)
        self._open: list[tuple[Span, bool]] = []

    def supplier(self, position_s: float, clock_s: float) -> Span | None:
        """The last that arrived before the playhead reached it, or else the first to arrive."""
        while self._coming and self._coming[-1].start_s <= position_s:
            span = self._coming.pop()
            self._open.append((span, span.request.ended_s <= clock_s))
        self._open = [(span, early) for span, early in self._open if span.end_s > position_s]
        if in_time := [span for span, early in self._open if early]:
            return max(in_time, key=_arrival_s)
        return min((span for span, _ in self._open), key=_arrival_s, default=None)

    @property
    def resumes(self) -> bool:
        return bool(self._coming)

    def awaited(self, position_s: float, clock_s: float) -> bool:
        """Whether the player asked in vain for what comes next, or for a playlist that lists it."""
        failed = any(
            span.end_s > position_s + _SLIVER_S
            and not span.request.complete
            and not (span.request.cancelled and span.request.ended_s < clock_s)
            for span in self._spans
        )
        return failed or any(
            not outage.recovered or outage.end_s > clock_s for outage in self._outages_at(position_s, clock_s)
        )

    def skips(self, position_s: float, clock_s: float) -> bool:
        """Whether the hole at `position_s` is the player's doing, and neither a seek nor lost entries."""
        if not self._coming:
            return False
        following = self._coming[-1]
        live = following.request.place.live
        if live and following.request.started_s <= clock_s + _SLIVER_S:
            return True
        failed = any(
            span.end_s > position_s + _SLIVER_S
            and span.start_s < following.start_s
            and not span.request.complete
            and (live or not span.request.cancelled)
            for span in self._spans
        )
        return failed or bool(self._outages_at(position_s, clock_s))

    def _outages_at(self, position_s: float, clock_s: float) -> list[Outage]:
        """Return the outages between the last request for what has played and the buffer's running dry."""
        if not self._outages:
            return []
        played = [span for span in self._spans if span.request.complete and span.start_s < position_s]
        if not played or position_s > (played[-1].request.place.video_duration_s or inf) - 1:
            return []
        asked_s = max(span.request.started_s for span in played)
        return [outage for outage in self._outages if outage.start_s <= clock_s and outage.end_s >= asked_s]


def play(
    pictures: Sequence[Span],
    sounds: Sequence[Span],
    until_s: float,
    seconds: float | None,
    outages: Sequence[Outage] = (),
) -> Playback | None:
    """Play the downloads, or return None if no picture arrived.

    Args:
        pictures: The downloads of the picture.
        sounds: Those of a sound that has segments of its own.
        until_s: When the playback ends, unless `seconds` is given.
        seconds: For how long it lasts from the first frame.
        outages: Those of the stream's playlists.
    """
    arrived = [span for span in pictures if span.request.complete]
    if not arrived:
        return None
    start_s = min(map(_arrival_s, arrived))
    position_s = min(span.start_s for span in arrived if span.request.started_s <= start_s)
    picture_track, sound_track = _Track(pictures, outages), _Track(sounds, outages)
    # The picture can move once both tracks have their first segment.
    if first_sound := _Track(sounds).supplier(position_s + _SLIVER_S, -inf):
        start_s = max(start_s, _arrival_s(first_sound))
    if first_picture := _Track(pictures).supplier(position_s, -inf):
        start_s = max(start_s, _arrival_s(first_picture))
    end_s, reason = (until_s, "log") if seconds is None else (start_s + seconds, "time")
    edges_s = sorted({edge for span in (*pictures, *sounds) for edge in span[:2] if edge >= position_s})
    clock_s, played_s = start_s, 0.0
    shown: list[Shown] = []
    stalls: list[Stall] = []
    skips, skipping = 0, False
    for position_s, next_s in pairwise([*edges_s, inf]):
        picture = picture_track.supplier(position_s, clock_s)
        sound = sound_track.supplier(position_s, clock_s)
        if not picture and (skipping or picture_track.skips(position_s, clock_s)):
            skips += not skipping
            skipping = True
            continue
        skipping = False
        ready_s = max(
            _ready_s(picture, picture_track, position_s, clock_s),
            _ready_s(sound, sound_track, position_s, clock_s),
        )
        if ready_s > clock_s:
            _add_stall(stalls, Stall(played_s, min(ready_s, end_s) - clock_s, clock_s, ready_s >= end_s))
            clock_s = min(ready_s, end_s)
        if clock_s < end_s and not picture:
            length_s = shown[-1].picture.request.place.video_duration_s or inf
            reason = "gap" if picture_track.resumes else "ended" if position_s > length_s - 1 else "downloads"
        if clock_s >= end_s or not picture:
            break
        duration_s = min(next_s - position_s, end_s - clock_s)
        if shown and (shown[-1].picture is picture or picture.end_s - position_s < _SLIVER_S):
            last = shown[-1]
            shown[-1] = last._replace(duration_s=last.duration_s + duration_s, sound=last.sound or sound)
        else:
            shown.append(Shown(position_s, duration_s, picture, sound))
        clock_s += duration_s
        played_s += 0 if picture.request.place.stitched else duration_s
        if clock_s >= end_s - 1e-9:
            break
    kept = tuple(stall for stall in stalls if stall.duration_s >= SHORTEST_STALL_S)
    return Playback(start_s, clock_s, reason, tuple(shown), kept, skips)


def _arrival_s(span: Span) -> float:
    return span.request.ended_s


def _ready_s(span: Span | None, track: _Track, position_s: float, clock_s: float) -> float:
    if span is None:
        return inf if not track.resumes and track.awaited(position_s, clock_s) else -inf
    request = span.request
    # The player's own word that it had enough to outlast this download counts more than our estimate.
    if request.ended_s - request.started_s < (request.place.buffered_s or 0):
        return -inf
    return request.ended_s


def _add_stall(stalls: list[Stall], stall: Stall) -> None:
    if stalls and stall.time_s - stalls[-1].time_s - stalls[-1].duration_s < _SLIVER_S:
        last = stalls.pop()
        stall = Stall(last.position_s, last.duration_s + stall.duration_s, last.time_s, stall.open_at_end)
    stalls.append(stall)
