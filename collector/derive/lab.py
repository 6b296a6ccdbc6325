"""A lab session's true conditions, to stand beside the measured ones."""

from dataclasses import replace

from collector.derive.metrics import Metrics, Unknown, all_unknown
from collector.derive.network import delay
from collector.derive.network.link_capacity import Capacity
from storage.lab import LabRun
from storage.session import Rate

_PACED = "the server paced its replies to imitate the link, which pings and packets do not feel"


def lab_metrics(run: LabRun, end_s: float) -> Metrics:
    """The capacity is that which the link had from its first packet to the session's end."""
    link, capacity = run.link, Capacity(run.link.steps)
    of_packets: Metrics = {
        "lab_jitter_ms": link.jitter_ms,
        "lab_loss_pct": link.loss_pct,
        "lab_queue_bytes": link.queue_bytes,
        "lab_congestion_control": link.congestion_control,
    }
    if run.shaping == "paced":
        of_packets = all_unknown((*of_packets, *delay.METRICS), _PACED)
    used_s = 0 if run.link_start_s is None else end_s - run.link_start_s
    unused = Unknown("the link was in use for less than a second")
    seconds = (capacity.mean_kbps(second, second + 1) for second in range(int(used_s)))
    place = {"lab_campaign": run.campaign, "lab_draw": run.draw, "lab_trial": run.trial}
    return {
        **of_packets,
        **{name: value for name, value in place.items() if value is not None},
        "lab_content": run.content,
        "lab_ladder": run.ladder,
        "lab_link": link.name,
        "lab_shaping": run.shaping,
        "lab_rtt_ms": link.rtt_ms,
        "lab_kbps": capacity.mean_kbps(0, used_s) if used_s >= 1 else unused,
        "lab_min_kbps": min(seconds) if used_s >= 1 else unused,
    }


def with_capacity(rates: tuple[Rate, ...], run: LabRun) -> tuple[Rate, ...]:
    capacity, start_s = Capacity(run.link.steps), run.link_start_s

    def kbps(time_s: int) -> float | None:
        if start_s is None or time_s + 1 <= start_s:
            return None
        return round(capacity.mean_kbps(max(time_s - start_s, 0), time_s + 1 - start_s), 1)

    return tuple(replace(rate, lab_kbps=kbps(rate.time_s)) for rate in rates)
