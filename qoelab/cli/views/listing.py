"""Prints many sessions, one on each line."""

from collections.abc import Sequence

from qoelab.cli.terminal import out
from qoelab.cli.views.tables import plain_table
from qoelab.wording.values import number, plain, short_id, without_scheme
from storage.session import Session

_RIGHT_ALIGNED = ("MOS", "start-up", "picture")


def print_sessions(sessions: Sequence[Session]) -> None:
    """Prints a table of the sessions. It has a column for the probe only if there are several."""
    shows_probe = len({session.probe for session in sessions}) > 1
    table = plain_table()
    for heading in ("id", "UTC", "status", "MOS", "start-up", "stalls", "picture"):
        table.add_column(heading, no_wrap=True, justify="right" if heading in _RIGHT_ALIGNED else "left")
    if shows_probe:
        table.add_column("probe", overflow="fold")
    table.add_column("target", overflow="fold")
    for session in sessions:
        cells = _leading_cells(session)
        if shows_probe:
            cells.append(plain(session.probe))
        table.add_row(*cells, plain(without_scheme(session.target)))
    out.print(table)
    if any("mos" in session.estimated for session in sessions):
        out.print("~ estimated from an imported HAR")


def _leading_cells(session: Session) -> list[str]:
    mos = number(session.mos, 2)
    if "mos" in session.estimated:
        mos = f"~{mos}"
    stalls = number(session.stall_count)
    if session.stall_count:
        stalls += f", {session.stall_duration_s:.1f} s"
    return [
        short_id(session.id),
        f"{session.started_at:%m-%d %H:%M}",
        session.status,
        mos,
        number(session.startup_delay_s, 2, " s"),
        stalls,
        f"{session.video_height_px}p" if session.video_height_px else "-",
    ]
