"""Reduces the pings around a stretch of time to the state of the path: its delay, queue, loss and outages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from scoring.intervals import Interval, overlap_s
from storage.recording import Ping

# TCP reaches about MATHIS_KILOBITS / (round trip in s * sqrt(share of packets lost)) kbit/s (Mathis et al.).
# The constant is 1.22 times the kilobits in a TCP segment of 1,460 bytes.
MATHIS_KILOBITS = 1.22 * 1460 * 8 / 1000
MIN_OUTAGE_S = 1.5
# An outage needs this many pings to have been sent in vain. Otherwise the probe may just have been held up.
_MIN_OUTAGE_PINGS = 5
# Loss shows only over many pings, so those from this long before and after a stretch count too.
_LOSS_MARGIN_S = 20.0
_MIN_PINGS = 3
_NEAR_GAP_S = 8.0


@dataclass(frozen=True)
class PathState:
    """Describes the path to the pinged host during a stretch of time.

    Attributes:
        base_ms: The round trip with no queue.
        usual_ms: The median round trip in the stretch. It is None if too few pings were answered then.
        loaded_ms: The round trip that a quarter of the pings exceeded while data was arriving.
        is_overflowing: Most pings were lost while data kept arriving, as behind a queue of seconds.
        sent: The pings in and around the stretch that met neither a queue nor an outage.
        lost: How many of those were lost.
    """

    address: str
    base_ms: float
    usual_ms: float | None
    loaded_ms: float | None
    is_overflowing: bool
    sent: int
    lost: int

    @property
    def is_queueing(self) -> bool:
        return self.loaded_ms is not None and _shows_a_queue(self.loaded_ms, self.base_ms)

    @property
    def is_full(self) -> bool:
        return self.loaded_ms is not None and self.loaded_ms > 2 * self.base_ms + 20

    @property
    def loss_share(self) -> float:
        return self.lost / self.sent if self.sent else 0.0


def find_outages(pings: Sequence[Ping], arrivals_s: Sequence[float]) -> list[Interval]:
    """Returns the stretches in which nothing came back: no data, and no reply to the pings that were sent.

    Args:
        pings: All of the session's pings.
        arrivals_s: The times at which any data arrived.
    """
    sent = [ping for ping in _telling(pings) if not ping.idle]
    replies_s = [ping.time_s + ping.rtt_ms / 1000 for ping in sent if ping.rtt_ms is not None]
    if not replies_s:
        return []
    first_reply_s, last_sent_s = min(replies_s), sent[-1].time_s
    signs_s = sorted(time_s for time_s in (*replies_s, *arrivals_s, last_sent_s) if time_s >= first_reply_s)
    outages = []
    for from_s, until_s in pairwise(signs_s):
        if until_s - from_s < MIN_OUTAGE_S:
            continue
        if sum(from_s <= ping.time_s <= until_s for ping in sent) < _MIN_OUTAGE_PINGS:
            continue
        if not _is_deep_queue((from_s, until_s), sent):
            outages.append((from_s, until_s))
    return outages


def path_state(
    pings: Sequence[Ping], stretch: Interval, receiving: Sequence[Interval], outages: Sequence[Interval]
) -> PathState | None:
    """Returns the path's state in a stretch, or None if no ping was ever answered.

    Args:
        pings: All of the session's pings.
        stretch: The time in question.
        receiving: The parts of it in which data was arriving.
        outages: The session's outages. The pings that met one say nothing of delay or loss.
    """
    telling = [ping for ping in _telling(pings) if not any(_met(ping, outage) for outage in outages)]
    from_s, until_s = stretch
    within = [ping for ping in telling if from_s <= ping.time_s <= until_s and not ping.idle]
    if not telling:
        return None
    [(address, _)] = Counter(ping.address for ping in within or telling).most_common(1)
    series = [ping for ping in telling if ping.address == address]
    rtts_ms = sorted(_rtts_ms(series))
    if not rtts_ms:
        return None
    idle_rtts_ms = _rtts_ms([ping for ping in series if ping.idle])
    base_ms = min(rtts_ms[len(rtts_ms) // 5], median(idle_rtts_ms or rtts_ms))

    within = [ping for ping in within if ping.address == address]
    loaded = [ping for ping in within if any(start <= ping.time_s <= end for start, end in receiving)]
    usual_ms, loaded_ms = _rtts_ms(within), sorted(_rtts_ms(loaded))
    around = [ping for ping in series if from_s - _LOSS_MARGIN_S <= ping.time_s <= until_s + _LOSS_MARGIN_S]
    unqueued = _without_queue(around, base_ms)
    return PathState(
        address=address,
        base_ms=base_ms,
        usual_ms=median(usual_ms) if len(usual_ms) >= _MIN_PINGS else None,
        loaded_ms=loaded_ms[len(loaded_ms) * 3 // 4] if len(loaded_ms) >= _MIN_PINGS else None,
        is_overflowing=len(loaded) >= 2 * _MIN_PINGS and len(loaded_ms) < len(loaded) / 2,
        sent=len(unqueued),
        lost=sum(ping.outcome == "lost" for ping in unqueued),
    )


def usual_rtt_ms(pings: Sequence[Ping], address: str, stretch: Interval) -> float | None:
    """Returns the median round trip in a stretch, or None unless answered pings cover most of it."""
    from_s, until_s = stretch
    within = [
        ping for ping in _telling(pings) if ping.address == address and from_s <= ping.time_s <= until_s
    ]
    rtts_ms = _rtts_ms(within)
    if len(rtts_ms) <= len(within) / 2:
        return None
    if until_s - from_s > MIN_OUTAGE_S and within[-1].time_s - within[0].time_s < (until_s - from_s) / 2:
        return None
    return median(rtts_ms)


def _is_deep_queue(gap: Interval, pings: Sequence[Ping]) -> bool:
    """Returns whether a gap is explained by a queue of seconds, which the pings around it show.

    The replies that come just as the gap ends do not count, since an outage also holds pings back.
    """
    from_s, until_s = gap
    slow_count = 0
    for ping in pings:
        if ping.rtt_ms is None or ping.rtt_ms / 1000 < max(MIN_OUTAGE_S, (until_s - from_s) / 2):
            continue
        reply_s = ping.time_s + ping.rtt_ms / 1000
        if from_s - _NEAR_GAP_S <= reply_s <= from_s or until_s + 1 <= reply_s <= until_s + _NEAR_GAP_S:
            slow_count += 1
    return slow_count >= _MIN_PINGS


def _telling(pings: Sequence[Ping]) -> list[Ping]:
    """Returns, for each host, its ICMP pings if it ever answered one, and otherwise its TCP connects."""
    answered = {(ping.address, ping.method) for ping in pings if ping.outcome == "reply"}
    best = {(address, "icmp" if (address, "icmp") in answered else "tcp") for address, _ in answered}
    return [ping for ping in pings if (ping.address, ping.method) in best and ping.outcome != "error"]


def _met(ping: Ping, outage: Interval) -> bool:
    """Returns whether a ping was under way during an outage. A lost one may have left just before it."""
    under_way_s = MIN_OUTAGE_S if ping.rtt_ms is None else ping.rtt_ms / 1000
    return overlap_s((ping.time_s, ping.time_s + under_way_s), outage) > 0


def _rtts_ms(pings: Sequence[Ping]) -> list[float]:
    return [ping.rtt_ms for ping in pings if ping.rtt_ms is not None]


def _shows_a_queue(rtt_ms: float, base_ms: float) -> bool:
    return rtt_ms > 1.2 * base_ms + 15


def _without_queue(pings: Sequence[Ping], base_ms: float) -> list[Ping]:
    """Leaves out the pings after a reply that showed a queue, since a full queue drops packets by itself."""
    kept = []
    was_queueing = False
    for ping in pings:
        if not was_queueing:
            kept.append(ping)
        if ping.rtt_ms is not None:
            was_queueing = _shows_a_queue(ping.rtt_ms, base_ms)
    return kept
