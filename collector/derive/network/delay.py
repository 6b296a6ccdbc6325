"""Delay, jitter and loss from the samples of the media host."""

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
    """Of one host by one method: the host that was sampled most, and ICMP where it ever answered that."""
    if not pings:
        return all_unknown(METRICS, "no host served media directly: there was no media, or a proxy")
    address = Counter(ping.address for ping in pings).most_common(1)[0][0]
    own = [ping for ping in pings if ping.address == address and ping.outcome != "error"]
    answered = {ping.method for ping in own if ping.outcome == "reply"}
    if not answered:
        return all_unknown(METRICS, "the media host answered neither pings nor TCP connects")
    method = "icmp" if "icmp" in answered else "tcp"
    loaded = [ping for ping in own if ping.method == method and not ping.idle]
    rtts_ms = [ping.rtt_ms for ping in loaded if ping.rtt_ms is not None]
    idle_ms = [ping.rtt_ms for ping in own if ping.method == method and ping.idle and ping.rtt_ms is not None]
    silent = Unknown("too few replies came during playback")
    loss: float | Unknown = 100 * (1 - len(rtts_ms) / len(loaded)) if loaded else silent
    return {
        "ping_method": method,
        "ping_address": address,
        "rtt_ms": fmean(rtts_ms) if rtts_ms else silent,
        "first_rtt_ms": rtts_ms[0] if rtts_ms else silent,
        "idle_rtt_ms": median(idle_ms) if idle_ms else Unknown("no reply came while the link was idle"),
        "jitter_ms": pstdev(rtts_ms) if len(rtts_ms) > 1 else silent,
        "packet_loss_pct": loss
        if method == "icmp"
        else Unknown("ICMP was not available, and TCP resends what is lost"),
    }
