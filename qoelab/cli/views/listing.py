"""Prints many sessions, one on each line."""

from collections.abc import Sequence

from qoelab.cli.terminal import out
from qoelab.cli.views.tables import plain_table
from qoelab.wording.values import number, plain, short_id, without_scheme
from storage.session import Session

_RIGHT_ALIGNED = ("MOS", "ext.", "start-up", "picture")
# The extended MOS gets a column if it is this far from the MOS in some session.
_NOTABLE_DIFFERENCE = 0.3


def print_sessions(sessions: Sequence[Session]) -> None:
    """Prints a table of the sessions. It has a column for the probe only if there are several."""
    shows_probe = len({session.probe for session in sessions}) > 1
    table = plain_table()
    shows_extended = any(map(_has_notable_extended_mos, sessions))
    scores = ("MOS", "ext.") if shows_extended else ("MOS",)
    for heading in ("id", "UTC", "status", *scores, "start-up", "stalls", "picture"):
        table.add_column(heading, no_wrap=True, justify="right" if heading in _RIGHT_ALIGNED else "left")
    if shows_probe:
        table.add_column("probe", overflow="fold")
    table.add_column("target", overflow="fold")
    for session in sessions:
        cells = _leading_cells(session, shows_extended=shows_extended)
        if shows_probe:
            cells.append(plain(session.probe))
        table.add_row(*cells, plain(without_scheme(session.target)))
    out.print(table)
    if any("mos" in session.estimated for session in sessions):
        out.print("~ estimated from an imported HAR")
    if shows_extended:
        out.print("ext. is the extended MOS, which also holds for modern codecs and large pictures")


def _has_notable_extended_mos(session: Session) -> bool:
    if session.extended_mos is None:
        return False
    return session.mos is None or abs(session.extended_mos - session.mos) >= _NOTABLE_DIFFERENCE


def _leading_cells(session: Session, *, shows_extended: bool) -> list[str]:
    mos = number(session.mos, 2)
    if "mos" in session.estimated:
        mos = f"~{mos}"
    scores = [mos]
    if shows_extended:
        scores.append(number(session.extended_mos, 2))
    stalls = number(session.stall_count)
    if session.stall_count:
        stalls += f", {session.stall_duration_s:.1f} s"
    return [
        short_id(session.id),
        f"{session.started_at:%m-%d %H:%M}",
        session.status,
        *scores,
        number(session.startup_delay_s, 2, " s"),
        stalls,
        f"{session.video_height_px}p" if session.video_height_px else "-",
    ]
