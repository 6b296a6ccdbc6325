"""Many sessions, a line each."""

from collections.abc import Sequence

from rich import box
from rich.table import Table

from qoelab.terminal import out, plain
from storage.session import Session

SHORT_ID = 8


def number(value: float | None, decimals: int = 0, unit: str = "") -> str:
    return "-" if value is None else f"{value:,.{decimals}f}{unit}"


def plain_table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def print_sessions(sessions: Sequence[Session]) -> None:
    """The probe is shown where there is more than one."""
    fleet = len({session.probe for session in sessions}) > 1
    table = plain_table()
    for heading in ("id", "UTC", "status", "MOS", "start-up", "stalls", "picture"):
        table.add_column(
            heading, no_wrap=True, justify="right" if heading in ("MOS", "start-up", "picture") else "left"
        )
    for heading in ["probe"] * fleet + ["target"]:
        table.add_column(heading, overflow="fold")
    for session in sessions:
        stalls = number(session.stall_count)
        table.add_row(
            session.id[:SHORT_ID],
            f"{session.started_at:%m-%d %H:%M}",
            session.status,
            "~" * ("mos" in session.estimated) + number(session.mos, 2),
            number(session.startup_delay_s, 2, " s"),
            f"{stalls}, {session.stall_duration_s:.1f} s" if session.stall_count else stalls,
            f"{session.video_height_px}p" if session.video_height_px else "-",
            *[plain(session.probe)] * fleet,
            plain(session.target.removeprefix("https://").removeprefix("http://")),
        )
    out.print(table)
    if any("mos" in session.estimated for session in sessions):
        out.print("~ estimated from an imported HAR")
