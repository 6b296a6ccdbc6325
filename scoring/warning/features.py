"""What pings and counted bytes showed up to a moment. Nothing that was learned later enters."""

from collections.abc import Sequence
from math import nan

import numpy as np

from scoring.learned.trees import Floats
from storage.recording import PING_TIMEOUT_S, Ping
from storage.session import Rate

# Nothing older counts, so a long session looks like the short ones that were learned from.
MEMORY_S = 30
_TRAFFIC_S = (1, 3, 6, 10, MEMORY_S)
_PINGS_S = (2, 5, MEMORY_S)
# A shorter download is mostly its request's round trip.
_LEAST_BUSY_S = 0.05

NAMES = (
    "age_s",
    *(f"{name}_{span}s_{unit}" for span in _TRAFFIC_S for name, unit in (
        ("traffic", "kbps"), ("busy", "pct"), ("speed", "kbps"), ("speed_to_usual", "ratio")
    )),
    "speed_least_kbps",
    "speed_greatest_kbps",
    "since_idle_s",
    *(f"{name}_{span}s_{unit}" for span in _PINGS_S for name, unit in (
        ("rtt", "ms"), ("queueing", "ms"), ("jitter", "ms"), ("loss", "pct")
    )),
    "rtt_least_ms",
    "since_reply_s",
)  # fmt: skip


def first_request_s(rates: Sequence[Rate]) -> int | None:
    """The second in which media was first asked for."""
    return next((rate.time_s for rate in rates if rate.busy_s or rate.media_bytes), None)


def features_at(time_s: int, rates: Sequence[Rate], pings: Sequence[Ping]) -> Floats:
    """In the order of NAMES, NaN where unknown. Media must have been asked for before `time_s`."""
    since_s = max(first_request_s(rates) or 0, time_s - MEMORY_S)
    past = [rate for rate in rates if since_s <= rate.time_s < time_s]
    return np.array([len(past), *_traffic(past), *_delays(time_s, pings)])


def has_pings(row: Floats) -> bool:
    """Behind a proxy there are none, and a model would take that for a dead link."""
    return not np.isnan(row[-1])


def _traffic(past: Sequence[Rate]) -> list[float]:
    kilobits = np.array([rate.media_bytes / 125 for rate in past])
    busy_s = np.array([rate.busy_s for rate in past])

    def speed(span: int) -> float:
        asking_s = busy_s[-span:].sum()
        return float(kilobits[-span:].sum() / asking_s) if asking_s >= _LEAST_BUSY_S else nan

    found = []
    for span in _TRAFFIC_S:
        usual = speed(span) / (speed(MEMORY_S) or nan)
        found += [kilobits[-span:].mean(), 100 * busy_s[-span:].mean(), speed(span), usual]
    asking = busy_s >= _LEAST_BUSY_S
    speeds = kilobits[asking] / busy_s[asking] if asking.any() else np.array([nan])
    # A player that pauses its downloads has a full buffer.
    last_idle = int(np.flatnonzero(busy_s < 0.5).max(initial=-1))
    return [*found, speeds.min(), speeds.max(), len(past) - 1 - last_idle]


def _delays(time_s: int, pings: Sequence[Ping]) -> list[float]:
    """A reply counts from when it came, and a loss from when the wait for it ended."""
    settled = [
        (known_s, ping)
        for ping in pings
        if not ping.idle and ping.outcome != "error" and time_s - MEMORY_S < ping.time_s
        if (known_s := ping.time_s + (PING_TIMEOUT_S if ping.rtt_ms is None else ping.rtt_ms / 1000)) < time_s
    ]
    replies = [ping for _, ping in settled if ping.rtt_ms is not None]
    if not replies:
        return [nan] * (4 * len(_PINGS_S) + 2)
    address = max(replies, key=lambda ping: ping.time_s).address
    method = min(ping.method for ping in replies if ping.address == address)  # ICMP where it answers
    own = [
        (known_s, ping.rtt_ms)
        for known_s, ping in settled
        if (ping.address, ping.method) == (address, method)
    ]
    lost_at = np.array([known_s for known_s, rtt_ms in own if rtt_ms is None])
    came_at, rtts_ms = np.array(sorted(each for each in own if each[1] is not None)).T
    found = []
    for span in _PINGS_S:
        recent, lost = rtts_ms[came_at >= time_s - span], (lost_at >= time_s - span).sum()
        mean, deviation = (recent.mean(), recent.std()) if len(recent) else (nan, nan)
        loss = 100 * lost / (lost + len(recent)) if method == "icmp" and lost + len(recent) else nan
        found += [mean, mean - rtts_ms.min(), deviation, loss]
    return [*found, rtts_ms.min(), time_s - came_at[-1]]
