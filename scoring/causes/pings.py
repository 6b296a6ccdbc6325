"""Reduces the pings around a stretch of time to the state of the path: its delay, queue, loss and outages."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from statistics import median

from scoring.intervals import Interval, contains, overlapping
from storage.recording import Ping

# TCP reaches about MATHIS_KILOBITS / (round trip in s * sqrt(share of packets lost)) kbit/s (Mathis et al.).
# The constant is 1.22 times the kilobits in a TCP segment of 1,460 bytes.
MATHIS_KILOBITS = 1.22 * 1460 * 8 / 1000
MIN_OUTAGE_S = 1.5
# An outage needs this many pings to have been sent in vain. Otherwise the probe may just have been held up.
_MIN_OUTAGE_PINGS = 5
# Loss shows only over many pings, so those from this long before and after a stretch count too.
_LOSS_MARGIN_S = 20.0
_MIN_LOST_PINGS = 2
_MIN_LOSS_SHARE = 0.015
_MIN_PINGS = 3
_MIN_OVERFLOW_PINGS = 6
_NEAR_GAP_S = 8.0


@dataclass(frozen=True)
class PathState:
    """Describes the path to the pinged host during a stretch of time.

    Attributes:
        base_ms: The round trip with no queue.
        usual_ms: The median round trip in the stretch. It is None if too few pings were answered then.
        loaded_ms: The round trip that a quarter of the pings exceeded while data was arriving.
        is_overflowing: Many pings in a row were lost while data kept arriving, as behind a queue of seconds.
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

    @property
    def has_loss(self) -> bool:
        return not self.is_overflowing and self.lost >= _MIN_LOST_PINGS and self.loss_share >= _MIN_LOSS_SHARE


class PingLog:
    """Answers questions about a session's pings.

    Args:
        pings: All of them.
        arrivals_s: The times at which any data arrived.

    Attributes:
        outages: The stretches in which nothing came back: no data, and no reply to the pings that were sent.
    """

    def __init__(self, pings: Sequence[Ping], arrivals_s: Sequence[float]) -> None:
        self._pings = sorted(_usable_pings(pings), key=lambda ping: ping.time_s)
        self.outages = _find_outages([ping for ping in self._pings if not ping.idle], arrivals_s)
        # The pings that met an outage say nothing of delay or loss.
        self._undisturbed = [ping for ping in self._pings if not overlapping(self.outages, _under_way(ping))]
        self._base_ms = _base_rtts_ms(self._undisturbed)

    def path_state(self, stretch: Interval, receiving: Sequence[Interval]) -> PathState | None:
        """Returns the path's state in a stretch, or None if no ping around it went to a host that answers.

        `receiving` are the parts of the stretch in which data was arriving, in order.
        """
        from_s, until_s = stretch
        around = _between(self._undisturbed, (from_s - _LOSS_MARGIN_S, until_s + _LOSS_MARGIN_S))
        around = [ping for ping in around if ping.address in self._base_ms]
        if not around:
            return None
        within = [ping for ping in _between(around, stretch) if not ping.idle]
        [(address, _)] = Counter(ping.address for ping in within or around).most_common(1)
        base_ms = self._base_ms[address]
        within = [ping for ping in within if ping.address == address]
        loaded = [ping for ping in within if contains(receiving, ping.time_s)]
        usual_ms, loaded_ms = _rtts_ms(within), sorted(_rtts_ms(loaded))
        unqueued = _without_queue([ping for ping in around if ping.address == address], base_ms)
        return PathState(
            address=address,
            base_ms=base_ms,
            usual_ms=median(usual_ms) if len(usual_ms) >= _MIN_PINGS else None,
            loaded_ms=loaded_ms[len(loaded_ms) * 3 // 4] if len(loaded_ms) >= _MIN_PINGS else None,
            is_overflowing=_longest_lost_run(loaded) >= _MIN_OVERFLOW_PINGS,
            sent=len(unqueued),
            lost=sum(ping.outcome == "lost" for ping in unqueued),
        )

    def usual_rtt_ms(self, address: str, stretch: Interval) -> float | None:
        """Returns the median round trip in a stretch, or None unless answered pings cover most of it."""
        within = [ping for ping in _between(self._pings, stretch) if ping.address == address]
        rtts_ms, length_s = _rtts_ms(within), stretch[1] - stretch[0]
        if len(rtts_ms) <= len(within) / 2:
            return None
        if length_s > MIN_OUTAGE_S and within[-1].time_s - within[0].time_s < length_s / 2:
            return None
        return median(rtts_ms)


def _usable_pings(pings: Sequence[Ping]) -> list[Ping]:
    """Returns, for each host, its ICMP pings if it ever answered one, and otherwise its TCP connects."""
    answered = {(ping.address, ping.method) for ping in pings if ping.outcome == "reply"}
    best = {(address, "icmp" if (address, "icmp") in answered else "tcp") for address, _ in answered}
    return [ping for ping in pings if (ping.address, ping.method) in best and ping.outcome != "error"]


def _find_outages(pings: Sequence[Ping], arrivals_s: Sequence[float]) -> list[Interval]:
    replies_s = [ping.time_s + ping.rtt_ms / 1000 for ping in pings if ping.rtt_ms is not None]
    if not replies_s:
        return []
    first_reply_s, last_sent_s = min(replies_s), pings[-1].time_s
    signs_s = sorted(time_s for time_s in (*replies_s, *arrivals_s, last_sent_s) if time_s >= first_reply_s)
    return [
        gap
        for gap in pairwise(signs_s)
        if gap[1] - gap[0] >= MIN_OUTAGE_S
        and len(_between(pings, gap)) >= _MIN_OUTAGE_PINGS
        and not _is_deep_queue(gap, pings)
    ]


def _is_deep_queue(gap: Interval, pings: Sequence[Ping]) -> bool:
    """Returns whether a gap is explained by a queue of seconds, which the pings around it show.

    The replies that come just as the gap ends do not count, since an outage also holds pings back.
    """
    from_s, until_s = gap
    slow_count = 0
    for ping in _between(pings, (from_s - _NEAR_GAP_S, until_s + _NEAR_GAP_S)):
        if ping.rtt_ms is None or ping.rtt_ms / 1000 < max(MIN_OUTAGE_S, (until_s - from_s) / 2):
            continue
        if not from_s < ping.time_s + ping.rtt_ms / 1000 < until_s + 1:
            slow_count += 1
    return slow_count >= _MIN_PINGS


def _under_way(ping: Ping) -> Interval:
    """Returns when a ping was under way. A lost one may have met an outage that began soon after it left."""
    return ping.time_s, ping.time_s + (MIN_OUTAGE_S if ping.rtt_ms is None else ping.rtt_ms / 1000)


def _base_rtts_ms(pings: Sequence[Ping]) -> dict[str, float]:
    """Returns each host's round trip with no queue: a low one of all, or the idle one if that is lower."""
    answered = defaultdict(list)
    for ping in pings:
        if ping.rtt_ms is not None:
            answered[ping.address].append(ping)
    base_ms = {}
    for address, series in answered.items():
        rtts_ms, idle_ms = sorted(_rtts_ms(series)), _rtts_ms([ping for ping in series if ping.idle])
        base_ms[address] = min(rtts_ms[len(rtts_ms) // 5], median(idle_ms or rtts_ms))
    return base_ms


def _between(pings: Sequence[Ping], stretch: Interval) -> Sequence[Ping]:
    first = bisect_left(pings, stretch[0], key=lambda ping: ping.time_s)
    return pings[first : bisect_right(pings, stretch[1], key=lambda ping: ping.time_s)]


def _rtts_ms(pings: Sequence[Ping]) -> list[float]:
    return [ping.rtt_ms for ping in pings if ping.rtt_ms is not None]


def _longest_lost_run(pings: Sequence[Ping]) -> int:
    runs = groupby(pings, lambda ping: ping.outcome)
    return max((len(list(run)) for outcome, run in runs if outcome == "lost"), default=0)


def _shows_a_queue(rtt_ms: float, base_ms: float) -> bool:
    return rtt_ms > 1.2 * base_ms + 15


def _without_queue(pings: Sequence[Ping], base_ms: float) -> list[Ping]:
    """Leaves out the pings after a reply that showed a queue, and long runs of lost ones.

    A full queue drops packets by itself.
    """
    kept = []
    was_queueing = False
    runs = (list(run) for _, run in groupby(pings, lambda ping: ping.outcome))
    for ping in chain.from_iterable(run for run in runs if _longest_lost_run(run) < _MIN_OVERFLOW_PINGS):
        if not was_queueing:
            kept.append(ping)
        if ping.rtt_ms is not None:
            was_queueing = _shows_a_queue(ping.rtt_ms, base_ms)
    return kept
