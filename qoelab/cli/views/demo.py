"""Prints the demo's sessions side by side, and the commands to try next."""

import shlex
import shutil
import sys

from rich import box
from rich.table import Table

from collector.lab.demo import SCENARIOS
from qoelab.api.demo import DemoResult
from qoelab.cli.terminal import out, print_lines
from qoelab.cli.views.explanation import largest_first
from qoelab.wording.values import number, short_id
from scoring.label import explain_session
from scoring.p1203 import Model
from storage.session import Session


def print_demo(result: DemoResult, db_option: str | None) -> None:
    """Prints the demo's outcome. `db_option` is the --db that later commands need, if any."""
    program = "qoelab" if shutil.which("qoelab") else shlex.quote(sys.argv[0])
    option = f" --db {shlex.quote(db_option)}" if db_option else ""
    out.line()
    out.print(_table(result.sessions, result.model))
    for session in result.sessions:
        if session.cause_evidence:
            print_lines("", f"{session.target.capitalize()}. {session.cause_evidence}")
    print_lines("", f"Scored by {result.model.name} and stored in {result.store_name}.")
    out.print("The server paces its replies to imitate each link, so there are no pings to go by.\n")
    print_lines(
        f"Explain a score:     {program} show {short_id(result.sessions[-1].id)}{option}",
        f"Measure your own:    {program} measure URL",
        f"Open the dashboard:  {program} serve{option}",
    )


def _table(sessions: list[Session], model: Model) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column()
    for scenario in SCENARIOS:
        table.add_column(f"{scenario.name}\n{scenario.description}", justify="right")
    table.add_row("MOS, 1 to 5", *(number(session.mos, 2) for session in sessions), style="bold")
    table.add_row("start-up", *(number(session.startup_delay_s, 2, " s") for session in sessions))
    table.add_row("stalled", *(number(session.stall_duration_s, 1, " s") for session in sessions))
    table.add_row("picture", *(f"{session.video_height_px}p" for session in sessions))
    table.add_row("video", *(number(session.video_bitrate_kbps, 0, " kbit/s") for session in sessions))
    table.add_row("throughput", *(number(session.throughput_kbps, 0, " kbit/s") for session in sessions))
    table.add_row("largest loss", *(_largest_loss(session, model) for session in sessions))
    table.add_row("cause", *(session.cause or "-" for session in sessions))
    return table


def _largest_loss(session: Session, model: Model) -> str:
    losses = explain_session(session, model)
    assert losses, "this model has just scored the session"
    impairment, lost = largest_first(losses)[0]
    return f"{impairment}, {lost:.2f}"
