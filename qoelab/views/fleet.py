"""Probes and alerts, a line each."""

from collections.abc import Sequence

from collector.daemon.budget import size_text
from qoelab.terminal import out, plain
from qoelab.views.listing import plain_table
from storage.fleet.heartbeats import ProbeState
from storage.fleet.records import Alert
from storage.query.times import duration_text

_STYLES = {"alive": None, "silent": "red", "stopped": "yellow"}
_CLOCK_TOLERANCE_S = 5


def print_probes(probes: Sequence[ProbeState]) -> None:
    table = plain_table("probe", "state", "last heard", "spooled", "data today", "version", "tags")
    for probe in probes:
        beat = probe.beat
        table.add_row(
            plain(beat.probe),
            probe.state,
            f"{duration_text(max(probe.silent_s, 0))} ago",
            str(beat.spooled) if probe.state != "silent" else "-",
            size_text(beat.used_today_bytes) if probe.state == "alive" else "-",
            plain(beat.version),
            plain(" ".join(f"{name}={value}" for name, value in beat.tags.items())),
            style=_STYLES[probe.state],
        )
    out.print(table)
    for beat in (probe.beat for probe in probes if abs(probe.beat.clock_offset_s) > _CLOCK_TOLERANCE_S):
        message = f"The clock of {beat.probe} is {beat.clock_offset_s:+.0f} s from the store's."
        out.print(plain(message), style="yellow", soft_wrap=True)


def print_alerts(alerts: Sequence[Alert]) -> None:
    table = plain_table("fired (UTC)", "state", "subject", "what", "likely cause")
    for alert in alerts:
        lasted_s = (alert.cleared_at - alert.fired_at).total_seconds() if alert.cleared_at else None
        state = "firing" if lasted_s is None else f"cleared after {duration_text(lasted_s)}"
        table.add_row(
            f"{alert.fired_at:%m-%d %H:%M}",
            state + ", not posted yet" * (alert.posted < 1 + bool(alert.cleared_at)),
            plain(f"{alert.target} on {alert.probe}" if alert.target else alert.probe),
            plain(alert.summary),
            plain(f"{alert.cause}: {alert.evidence}"),
            style=None if alert.cleared_at else "red",
        )
    out.print(table)
