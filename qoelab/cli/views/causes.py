"""Prints why a session was poor: its start-up steps, its stalls, its errors and its hosts."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby

from qoelab.cli.terminal import out
from qoelab.cli.views.session import Cells, print_section
from qoelab.wording.causes import STEP_NAMES, lacks_its_causes
from qoelab.wording.values import number
from storage.session import Session

_MAX_ERROR_ROWS = 20


def print_causes(session: Session) -> None:
    """Prints each section for which the session has data."""
    if session.startup_steps:
        print_section(f"Start-up, {session.startup_delay_s:.2f} s", list(_startup_rows(session)))
    if session.quality_cause:
        print_section("Poor picture", [(session.quality_cause, session.quality_cause_evidence or "")])
    if session.stalls:
        print_section("Stalls (UTC)", list(_stall_rows(session)))
    if session.errors:
        print_section("Errors (UTC)", _error_rows(session))
    if len(session.hosts) > 1:
        print_section("Hosts", list(_host_rows(session)))
    if lacks_its_causes(session):
        out.print("It was stored without its causes. `qoelab relabel` adds them.")


def _clock_time(session: Session, time_s: float) -> str:
    return f"{session.started_at + timedelta(seconds=time_s):%H:%M:%S}"


def _startup_rows(session: Session) -> Iterator[Cells]:
    for step in session.startup_steps:
        if step.duration_s >= 0.005:
            yield STEP_NAMES[step.step], f"{step.duration_s:.2f} s"
    if session.startup_cause:
        yield "cause", f"{session.startup_cause}: {session.startup_cause_evidence}"


def _stall_rows(session: Session) -> Iterator[Cells]:
    for stall in session.stalls:
        remarks = [f"{stall.cause}: {stall.cause_evidence}"] if stall.cause else []
        if stall.open_at_end:
            remarks.append("still open at the end")
        when = _clock_time(session, stall.time_s)
        yield when, f"at {stall.position_s:.2f} s", f"for {stall.duration_s:.2f} s", "; ".join(remarks)


def _error_rows(session: Session) -> list[Cells]:
    """Returns a row for each run of equal errors, up to a limit."""
    rows: list[Cells] = []
    runs = groupby(session.errors, key=lambda error: (error.kind, error.host, error.message))
    listed_count = 0
    for (kind, host, message), run in runs:
        if len(rows) == _MAX_ERROR_ROWS:
            break
        errors = list(run)
        listed_count += len(errors)
        repeats = f" ({len(errors)} times)" if len(errors) > 1 else ""
        rows.append((_clock_time(session, errors[0].time_s), kind, host or "-", message + repeats))
    if unlisted_count := (session.error_count or listed_count) - listed_count:
        rows.append(("", "", "", f"and {unlisted_count} more"))
    return rows


def _host_rows(session: Session) -> Iterator[Cells]:
    for host in session.hosts:
        facts = [f"{host.played_s:.1f} s played"]
        if host.wait_ms is not None:
            facts.append(f"first byte after {number(host.wait_ms, 0, ' ms')}")
        if host.throughput_kbps is not None:
            facts.append(number(host.throughput_kbps, 0, " kbit/s"))
        if host.stall_count:
            facts.append(f"stalled for {host.stall_duration_s:.1f} s")
        if host.error_count:
            facts.append(f"errors: {host.error_count}")
        yield host.host, ", ".join(facts)
