"""Compares a session with the truth of its cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from benchmarks.testbed.faults.origin import HEALTHY
from benchmarks.testbed.faults.truth import Standstill, Truth
from storage.session import Session, Stall

TOLERANCE_S = 0.1
# A standstill over 0.3 s is a stall. The film can add one frame to its length.
_CERTAIN_STALL_S = 0.3 + 1 / 30
_SIZE_TOLERANCE_PX = 2


class MissKind(Enum):
    """Lists the ways in which a cell can fail, in the report's words."""

    HIDDEN = "broken, but stored as ok without its stall"
    FLAGGED = "healthy, but flagged"
    PROBE_BLAMED = "blamed on the probe"
    FAILED_WHILE_PLAYING = "failed, though playing at the end"
    WRONG_STALL = "a stall is wrong"
    WRONG_SIZE = "the shown size is wrong"
    NOT_JUDGED = "could not be judged"


@dataclass(frozen=True)
class Miss:
    """Describes one way in which a cell failed."""

    kind: MissKind
    detail: str


@dataclass(frozen=True)
class CellVerdict:
    """Holds the judgement of one cell. An error is the measured value minus the true one.

    `true_stall_s` is None where the picture never moved. `stall_errors_s` has one entry for each stall.
    """

    misses: tuple[Miss, ...]
    true_stall_s: float | None = None
    stall_errors_s: tuple[float, ...] = ()

    @property
    def total_error_s(self) -> float:
        return sum(self.stall_errors_s)


@dataclass(frozen=True)
class _Match:
    """Groups standstills and reported stalls that overlap in time. Either side may be empty."""

    standstills: tuple[Standstill, ...] = ()
    stalls: tuple[Stall, ...] = ()

    @property
    def true_s(self) -> float:
        return sum(standstill.duration_s for standstill in self.standstills)

    @property
    def error_s(self) -> float:
        return sum(stall.duration_s for stall in self.stalls) - self.true_s

    @property
    def is_certain(self) -> bool:
        """Says whether the picture stood so long that it must be reported, whatever the cause."""
        return any(standstill.duration_s > _CERTAIN_STALL_S for standstill in self.standstills)

    @property
    def is_wrong(self) -> bool:
        if not self.standstills or not self.stalls or abs(self.error_s) > TOLERANCE_S:
            return True
        return self.is_certain and self.standstills[-1].open_at_end and not self.stalls[-1].open_at_end

    def __str__(self) -> str:
        true = [_describe(still.start_s, still.duration_s, still.open_at_end) for still in self.standstills]
        reported = [_describe(stall.time_s, stall.duration_s, stall.open_at_end) for stall in self.stalls]
        return (
            f"the pixels show {' and '.join(true) or 'no standstill'}, "
            f"and the session has {' and '.join(reported) or 'no stall'}"
        )


def judge(fault: str, session: Session, truth: Truth) -> CellVerdict:
    """Lists the ways in which `session` differs from what happened."""
    misses = _setup_misses(fault, truth)
    if session.status == "invalid":
        misses.append(Miss(MissKind.PROBE_BLAMED, "the session is invalid"))
    if truth.motion_start_s is None:
        if session.status == "ok":
            misses.append(Miss(MissKind.HIDDEN, "the picture never moved"))
        return CellVerdict(tuple(misses))

    # A short standstill may or may not be a stall, so it counts only where the session reports it.
    matches = [match for match in _match_stalls(session, truth) if match.is_certain or match.stalls]
    is_healthy = not any(match.is_certain for match in matches)
    misses += _status_misses(session, truth, is_healthy)
    misses += _stall_misses(session, matches, is_healthy)
    misses += _size_misses(session, truth)
    true_stall_s = sum(match.true_s for match in matches)
    return CellVerdict(tuple(misses), true_stall_s, tuple(match.error_s for match in matches))


def _setup_misses(fault: str, truth: Truth) -> list[Miss]:
    """Finds the reasons why the cell did not test what it was meant to."""
    reasons = []
    if fault not in HEALTHY and truth.fault_s is None:
        reasons.append("the server never applied the fault")
    if truth.motion_start_s is None:
        if fault in HEALTHY:
            reasons.append("a healthy stream was never seen to play")
    elif (early_s := truth.motion_start_s + truth.watch_s - truth.filmed_until_s) > TOLERANCE_S:
        reasons.append(f"the browser closed {early_s:.2f} s before the watched time was over")
    return [Miss(MissKind.NOT_JUDGED, reason) for reason in reasons]


def _match_stalls(session: Session, truth: Truth) -> list[_Match]:
    """Groups standstills and stalls that overlap, on the truth's clock."""
    offset_s = (session.started_at - truth.opened_at).total_seconds()
    stalls = [replace(stall, time_s=stall.time_s + offset_s) for stall in session.stalls]
    spans = [(still.start_s, still.duration_s, _Match(standstills=(still,))) for still in truth.standstills]
    spans += [(stall.time_s, stall.duration_s, _Match(stalls=(stall,))) for stall in stalls]
    matches: list[_Match] = []
    end_s = float("-inf")
    for start_s, duration_s, match in sorted(spans, key=lambda span: span[0]):
        if start_s < end_s:
            last = matches.pop()
            match = _Match(last.standstills + match.standstills, last.stalls + match.stalls)
        matches.append(match)
        end_s = max(end_s, start_s + duration_s)
    return matches


def _status_misses(session: Session, truth: Truth, is_healthy: bool) -> list[Miss]:
    if is_healthy and session.status != "ok":
        return [Miss(MissKind.FLAGGED, f"the picture never stalled, and the session is {session.status}")]
    if session.status == "failed" and not any(still.open_at_end for still in truth.standstills):
        return [Miss(MissKind.FAILED_WHILE_PLAYING, "the picture was moving at the end")]
    return []


def _stall_misses(session: Session, matches: Sequence[_Match], is_healthy: bool) -> list[Miss]:
    misses = []
    for match in matches:
        if not match.is_wrong:
            continue
        if not match.stalls and session.status == "ok":
            kind = MissKind.HIDDEN
        elif not match.standstills and is_healthy:
            kind = MissKind.FLAGGED
        else:
            kind = MissKind.WRONG_STALL
        misses.append(Miss(kind, str(match)))
    total_s = sum(match.error_s for match in matches)
    if not misses and abs(total_s) > TOLERANCE_S:
        misses.append(Miss(MissKind.WRONG_STALL, f"the stalls are off by {total_s:+.2f} s in total"))
    return misses


def _size_misses(session: Session, truth: Truth) -> list[Miss]:
    width, height = session.shown_width_px, session.shown_height_px
    if width is None or height is None or truth.picture_scale is None:
        return []
    true_width = session.display_width_px * truth.picture_scale
    true_height = session.display_height_px * truth.picture_scale
    if max(abs(width - true_width), abs(height - true_height)) <= _SIZE_TOLERANCE_PX:
        return []
    detail = f"the pixels show {true_width:.0f}x{true_height:.0f}, and the session has {width}x{height}"
    return [Miss(MissKind.WRONG_SIZE, detail)]


def _describe(start_s: float, duration_s: float, open_at_end: bool) -> str:
    text = f"{duration_s:.2f} s from {start_s:.2f} s"
    return f"{text} (open at the end)" if open_at_end else text
