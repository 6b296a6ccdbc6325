"""Prints probes and alerts, one on each line."""

from collections.abc import Sequence

from collector.daemon.budget import format_size
from qoelab.cli.terminal import out, print_lines
from qoelab.cli.views.tables import plain_table
from qoelab.wording.values import plain
from storage.fleet.heartbeats import ProbeState
from storage.fleet.records import Alert
from storage.query.times import format_duration

_STYLES = {"alive": None, "silent": "red", "stopped": "yellow"}
_CLOCK_TOLERANCE_S = 5


def print_probes(probes: Sequence[ProbeState]) -> None:
    """Prints a table of the probes, and a warning for each whose clock is off."""
    table = plain_table("probe", "state", "last heard", "spooled", "data today", "version", "tags")
    for probe in probes:
        heartbeat = probe.heartbeat
        table.add_row(
            plain(heartbeat.probe),
            probe.state,
            f"{format_duration(max(probe.silent_s, 0))} ago",
            str(heartbeat.spooled) if probe.state != "silent" else "-",
            format_size(heartbeat.used_today_bytes) if probe.state == "alive" else "-",
            plain(heartbeat.version),
            plain(" ".join(f"{name}={value}" for name, value in heartbeat.tags.items())),
            style=_STYLES[probe.state],
        )
    out.print(table)
    for probe in probes:
        offset_s = probe.heartbeat.clock_offset_s
        if abs(offset_s) > _CLOCK_TOLERANCE_S:
            print_lines(
                f"The clock of {probe.heartbeat.probe} is {offset_s:+.0f} s from the store's.", style="yellow"
            )


def print_alerts(alerts: Sequence[Alert]) -> None:
    """Prints a table of the alerts, with those that are firing in red."""
    table = plain_table("fired (UTC)", "state", "subject", "what", "likely cause")
    for alert in alerts:
        table.add_row(
            f"{alert.fired_at:%m-%d %H:%M}",
            _alert_state(alert),
            plain(f"{alert.target} on {alert.probe}" if alert.target else alert.probe),
            plain(alert.summary),
            plain(f"{alert.cause}: {alert.evidence}"),
            style=None if alert.cleared_at else "red",
        )
    out.print(table)


def _alert_state(alert: Alert) -> str:
    # One message is posted when an alert fires, and a second when it clears.
    if alert.cleared_at:
        state = f"cleared after {format_duration((alert.cleared_at - alert.fired_at).total_seconds())}"
        messages_due = 2
    else:
        state = "firing"
        messages_due = 1
    if alert.posted < messages_due:
        state += ", not posted yet"
    return state
