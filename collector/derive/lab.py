"""Reports the conditions that the lab set for a session, to be stored beside the measured ones.

The lab serves test videos over an emulated network link.
"""

from dataclasses import replace

from collector.derive.metrics import Metrics, all_unknown
from collector.derive.network import delay
from collector.derive.network.link_capacity import LinkCapacity
from storage.lab import LabRun
from storage.session import Rate

_PACED_REASON = "the server paced its replies to imitate the link, which pings and packets do not feel"


def lab_metrics(run: LabRun, end_s: float) -> Metrics:
    """Returns the `lab_` metrics of a session that ended at `end_s`.

    A "paced" link is only imitated, by a server that slows its replies. Pings bypass that, so the measured
    delay and loss are then returned as unknown too.
    """
    metrics: Metrics = {
        "lab_jitter_ms": run.link.jitter_ms,
        "lab_loss_pct": run.link.loss_pct,
        "lab_queue_bytes": run.link.queue_bytes,
        "lab_congestion_control": run.link.congestion_control,
    }
    if run.shaping == "paced":
        metrics = all_unknown((*metrics, *delay.METRICS), _PACED_REASON)
    if run.campaign is not None:
        metrics["lab_campaign"] = run.campaign
    if run.draw is not None:
        metrics["lab_draw"] = run.draw
    if run.trial is not None:
        metrics["lab_trial"] = run.trial
    metrics |= {
        "lab_content": run.content,
        "lab_ladder": run.ladder,
        "lab_link": run.link.name,
        "lab_shaping": run.shaping,
        "lab_rtt_ms": run.link.rtt_ms,
    }
    return metrics | _capacity_metrics(run, end_s)


def with_lab_capacity(rates: tuple[Rate, ...], run: LabRun) -> tuple[Rate, ...]:
    """Adds the link's capacity to each second's rate. The capacity is None before the link's first packet."""
    capacity, link_start_s = LinkCapacity(run.link.steps), run.link_start_s

    def capacity_kbps(time_s: int) -> float | None:
        if link_start_s is None or time_s + 1 <= link_start_s:
            return None
        return round(capacity.mean_kbps(max(time_s - link_start_s, 0), time_s + 1 - link_start_s), 1)

    return tuple(replace(rate, lab_kbps=capacity_kbps(rate.time_s)) for rate in rates)


def _capacity_metrics(run: LabRun, end_s: float) -> Metrics:
    """Returns the link's mean capacity and its worst second, from its first packet to the session's end."""
    used_s = 0 if run.link_start_s is None else end_s - run.link_start_s
    if used_s < 1:
        return all_unknown(("lab_kbps", "lab_min_kbps"), "the link was in use for less than a second")
    capacity = LinkCapacity(run.link.steps)
    return {
        "lab_kbps": capacity.mean_kbps(0, used_s),
        "lab_min_kbps": min(capacity.mean_kbps(second, second + 1) for second in range(int(used_s))),
    }
