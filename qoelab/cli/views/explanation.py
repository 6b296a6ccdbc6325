"""Prints why a session scored as it did: its losses, its quality over time, its renditions and causes.

A loss is the MOS that one impairment, such as stalling, cost the session. Computing it needs the P.1203 model
that scored the session.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from statistics import fmean

from qoelab.cli.terminal import out
from qoelab.cli.views.causes import print_causes
from qoelab.cli.views.session import Cells, print_section
from qoelab.wording.values import number
from scoring.p1203 import Losses
from storage.session import Segment, Session

_BAR_WIDTH_PER_MOS = 12
_QUALITY_BLOCKS = "▁▂▃▄▅▆▇█"
_SECONDS_PER_LINE = 30


def print_explanation(session: Session, losses: Losses | None) -> None:
    """Prints each section for which the session has data. `losses` is None if its model is unavailable."""
    if losses:
        print_section(f"MOS lost, from {losses.best:.2f} with no impairment", list(_loss_rows(losses)))
    if session.seconds:
        print_section(
            "Quality per played second, from ▁ 1 to █ 5; | is a stall", list(_quality_rows(session))
        )
    if session.segments:
        print_section("Played", list(_rendition_rows(session)))
    print_causes(session)
    if session.mos is not None and losses is None:
        out.print(f"To see its losses, provide the trees of {session.mos_model}, or run `qoelab relabel`.")


def largest_first(losses: Losses) -> list[tuple[str, float]]:
    """Returns each impairment's name in words with the MOS lost to it, the largest loss first."""
    named = [(name.replace("_", " "), lost) for name, lost in asdict(losses).items() if name != "best"]
    return sorted(named, key=lambda loss: loss[1], reverse=True)


def _loss_rows(losses: Losses) -> Iterator[Cells]:
    for impairment, lost in largest_first(losses):
        yield impairment, f"{lost:5.2f}", "█" * round(lost * _BAR_WIDTH_PER_MOS)


def _quality_rows(session: Session) -> Iterator[Cells]:
    # A stall is drawn on the border between two seconds that is nearest to it.
    stall_borders = {min(round(stall.position_s), len(session.seconds)) for stall in session.stalls}
    for start in range(0, len(session.seconds), _SECONDS_PER_LINE):
        seconds = session.seconds[start : start + _SECONDS_PER_LINE]
        chart = ""
        for second in seconds:
            if second.second == 0 and 0 in stall_borders:
                chart += "|"
            chart += _quality_block(second.quality)
            if second.second + 1 in stall_borders:
                chart += "|"
        qualities = [second.quality for second in seconds]
        yield f"{start:>3} s", chart, f"{min(qualities):.2f} to {max(qualities):.2f}"


def _quality_block(quality: float) -> str:
    share_of_scale = (quality - 1) / 4
    return _QUALITY_BLOCKS[round(share_of_scale * (len(_QUALITY_BLOCKS) - 1))]


def _rendition_rows(session: Session) -> Iterator[Cells]:
    """Yields a row for each run of segments that have the same size and codec."""
    runs = groupby(session.segments, key=lambda segment: (segment.width, segment.height, segment.codec))
    for (width, height, codec), run in runs:
        segments = list(run)
        span = f"{segments[0].start_s:.1f} to {segments[-1].start_s + segments[-1].duration_s:.1f} s"
        yield span, f"{width}x{height}", codec or "-", number(_mean_kbps(segments), 0, " kbit/s")


def _mean_kbps(segments: Sequence[Segment]) -> float | None:
    bitrates = [segment.bitrate_kbps for segment in segments if segment.bitrate_kbps is not None]
    if len(bitrates) < len(segments):
        return None
    return fmean(bitrates, weights=[segment.duration_s for segment in segments])
