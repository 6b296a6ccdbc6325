"""Computes round-trip time, jitter and packet loss from the pings of the media host."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median, pstdev

from collector.derive.metrics import Metrics, Unknown, all_unknown
from storage.recording import Ping

METRICS = (
    "ping_method",
    "ping_address",
    "rtt_ms",
    "first_rtt_ms",
    "idle_rtt_ms",
    "jitter_ms",
    "packet_loss_pct",
)


def delay_metrics(pings: Sequence[Ping]) -> Metrics:
    """Returns the `METRICS` of the host that was pinged most often.

    Only one method's pings count: ICMP if the host ever answered an ICMP ping, and TCP connects otherwise.
    """
    if not pings:
        return all_unknown(METRICS, "no host served media directly: there was no media, or a proxy")
    address = Counter(ping.address for ping in pings).most_common(1)[0][0]
    sent = [ping for ping in pings if ping.address == address and ping.outcome != "error"]
    answered_methods = {ping.method for ping in sent if ping.outcome == "reply"}
    if not answered_methods:
        return all_unknown(METRICS, "the media host answered neither pings nor TCP connects")
    method = "icmp" if "icmp" in answered_methods else "tcp"

    while_idle = [ping for ping in sent if ping.method == method and ping.idle]
    under_load = [ping for ping in sent if ping.method == method and not ping.idle]
    idle_rtts_ms = [ping.rtt_ms for ping in while_idle if ping.rtt_ms is not None]
    rtts_ms = [ping.rtt_ms for ping in under_load if ping.rtt_ms is not None]
    too_few = Unknown("too few replies came during playback")
    no_idle_reply = Unknown("no reply came while the link was idle")
    loss_pct: float | Unknown
    if method != "icmp":
        loss_pct = Unknown("ICMP was not available, and TCP resends what is lost")
    elif under_load:
        loss_pct = 100 * (1 - len(rtts_ms) / len(under_load))
    else:
        loss_pct = too_few
    return {
        "ping_method": method,
        "ping_address": address,
        "rtt_ms": fmean(rtts_ms) if rtts_ms else too_few,
        "first_rtt_ms": rtts_ms[0] if rtts_ms else too_few,
        "idle_rtt_ms": median(idle_rtts_ms) if idle_rtts_ms else no_idle_reply,
        "jitter_ms": pstdev(rtts_ms) if len(rtts_ms) > 1 else too_few,
        "packet_loss_pct": loss_pct,
    }
