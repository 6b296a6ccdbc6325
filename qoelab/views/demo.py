"""The demo's three sessions side by side."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import asdict

from rich import box
from rich.table import Table

from collector.lab.demo import SCENARIOS
from qoelab.terminal import out
from qoelab.views.listing import SHORT_ID, number
from scoring.label import explain_session
from scoring.p1203 import Model
from storage.session import Session


def print_demo(sessions: Sequence[Session], model: Model, store: str, db_option: str | None) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    table.add_column()
    for scenario in SCENARIOS:
        table.add_column(f"{scenario.name}\n{scenario.description}", justify="right")
    table.add_row("MOS, 1 to 5", *(number(s.mos, 2) for s in sessions), style="bold")
    table.add_row("start-up", *(number(s.startup_delay_s, 2, " s") for s in sessions))
    table.add_row("stalled", *(number(s.stall_duration_s, 1, " s") for s in sessions))
    table.add_row("picture", *(f"{s.video_height_px}p" for s in sessions))
    table.add_row("video", *(number(s.video_bitrate_kbps, 0, " kbit/s") for s in sessions))
    table.add_row("throughput", *(number(s.throughput_kbps, 0, " kbit/s") for s in sessions))
    table.add_row("largest loss", *(_largest_loss(s, model) for s in sessions))
    out.print(table)
    program = "qoelab" if shutil.which("qoelab") else shlex.quote(sys.argv[0])
    option = f" --db {shlex.quote(db_option)}" if db_option else ""
    out.print(f"\nScored by {model.name} and stored in {store}.", soft_wrap=True)
    out.print("The server paces its replies to imitate each link, so pings see only loopback.\n")
    out.print(f"Explain a score:     {program} show {sessions[-1].id[:SHORT_ID]}{option}", soft_wrap=True)
    out.print(f"Measure your own:    {program} measure URL", soft_wrap=True)
    out.print(f"Open the dashboard:  {program} serve{option}", soft_wrap=True)


def _largest_loss(session: Session, model: Model) -> str:
    losses = explain_session(session, model)
    shares = {name: lost for name, lost in asdict(losses).items() if name != "best"} if losses else {}
    name = max(shares, key=shares.__getitem__)
    return f"{name.replace('_', ' ')}, {shares[name]:.2f}"
