"""Computes the early warning's features: what pings and counted bytes had shown up to a given second.

No later information is used. The traffic features come from a session's `Rate`s, one a second:

    traffic          the kbit/s of media that arrived
    busy             the share of the time in which some media was being requested
    speed            the kbit/s during that busy time
    speed_to_usual   that speed over the speed of the last MEMORY_S seconds

Each is taken over several spans of the latest seconds, and so are the pings' round trip, its excess over
the smallest one (queueing), its standard deviation (jitter), and the loss.
"""

from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import numpy as np

from scoring.learned.trees import Floats
from storage.recording import PING_TIMEOUT_S, Ping
from storage.session import Rate

# Nothing older counts, so a long session looks like the short ones that were learned from.
MEMORY_S = 30
_TRAFFIC_SPANS_S = (1, 3, 6, 10, MEMORY_S)
_PING_SPANS_S = (2, 5, MEMORY_S)
# No speed is computed from less busy time than this, which would be mostly a request's round trip.
_MIN_BUSY_S = 0.05
# A second with less downloading than this is a pause, which means that the player's buffer is full.
_IDLE_BELOW_S = 0.5
_BYTES_PER_KILOBIT = 125


def _for_each_span(spans_s: Sequence[int], *patterns: str) -> list[str]:
    return [pattern.format(span_s) for span_s in spans_s for pattern in patterns]


_TRAFFIC_NAMES = (
    *_for_each_span(
        _TRAFFIC_SPANS_S, "traffic_{}s_kbps", "busy_{}s_pct", "speed_{}s_kbps", "speed_to_usual_{}s_ratio"
    ),
    "speed_least_kbps",
    "speed_greatest_kbps",
    "since_idle_s",
)
_PING_NAMES = (
    *_for_each_span(_PING_SPANS_S, "rtt_{}s_ms", "queueing_{}s_ms", "jitter_{}s_ms", "loss_{}s_pct"),
    "rtt_least_ms",
    "since_reply_s",
)
# Saved models hold these names, in this order. `age_s` is how many seconds of traffic are available.
FEATURE_NAMES = ("age_s", *_TRAFFIC_NAMES, *_PING_NAMES)


class _SettledPing(NamedTuple):
    """A ping, and when its outcome became known: when its reply came, or the wait for one ended."""

    known_s: float
    ping: Ping


def first_request_s(rates: Sequence[Rate]) -> int | None:
    """Returns the second in which media was first requested, or None if it never was."""
    return next((rate.time_s for rate in rates if rate.busy_s or rate.media_bytes), None)


def features_at(time_s: int, rates: Sequence[Rate], pings: Sequence[Ping]) -> Floats:
    """Returns the features at `time_s` in the order of FEATURE_NAMES, with NaN where one is unknown.

    Media must have been requested before `time_s`.
    """
    since_s = max(first_request_s(rates) or 0, time_s - MEMORY_S)
    past = [rate for rate in rates if since_s <= rate.time_s < time_s]
    return np.array([len(past), *_traffic_features(past), *_ping_features(time_s, pings)])


def has_pings(row: Floats) -> bool:
    """Returns whether a row of features is based on at least one answered ping.

    Behind a proxy no ping is answered, and a model would mistake that for a dead link.
    """
    return not np.isnan(row[FEATURE_NAMES.index("since_reply_s")])


def _traffic_features(past: Sequence[Rate]) -> list[float]:
    kilobits = np.array([rate.media_bytes / _BYTES_PER_KILOBIT for rate in past])
    busy_s = np.array([rate.busy_s for rate in past])

    def speed_kbps(span_s: int) -> float:
        requesting_s = busy_s[-span_s:].sum()
        return float(kilobits[-span_s:].sum() / requesting_s) if requesting_s >= _MIN_BUSY_S else nan

    usual_kbps = speed_kbps(MEMORY_S) or nan  # NaN in place of 0, as it is a divisor
    features = []
    for span_s in _TRAFFIC_SPANS_S:
        speed = speed_kbps(span_s)
        features += [kilobits[-span_s:].mean(), 100 * busy_s[-span_s:].mean(), speed, speed / usual_kbps]
    is_busy = busy_s >= _MIN_BUSY_S
    speeds = kilobits[is_busy] / busy_s[is_busy] if is_busy.any() else np.array([nan])
    last_idle = int(np.flatnonzero(busy_s < _IDLE_BELOW_S).max(initial=-1))
    return [*features, speeds.min(), speeds.max(), len(past) - 1 - last_idle]


def _ping_features(time_s: int, pings: Sequence[Ping]) -> list[float]:
    settled = _settled_pings(time_s, pings)
    replies = [ping for _, ping in settled if ping.rtt_ms is not None]
    if not replies:
        return [nan] * len(_PING_NAMES)
    # Only the pings to the host that answered last are used, and only its ICMP pings if it answered any.
    address = max(replies, key=lambda ping: ping.time_s).address
    method = min(ping.method for ping in replies if ping.address == address)  # "icmp" sorts first
    series = [
        (known_s, ping) for known_s, ping in settled if (ping.address, ping.method) == (address, method)
    ]
    loss_times_s = np.array([known_s for known_s, ping in series if ping.rtt_ms is None])
    answered = sorted((known_s, ping.rtt_ms) for known_s, ping in series if ping.rtt_ms is not None)
    reply_times_s, rtts_ms = np.array(answered).T

    features = []
    for span_s in _PING_SPANS_S:
        recent_ms = rtts_ms[reply_times_s >= time_s - span_s]
        mean_ms, jitter_ms = (recent_ms.mean(), recent_ms.std()) if len(recent_ms) else (nan, nan)
        lost = (loss_times_s >= time_s - span_s).sum()
        sent = lost + len(recent_ms)
        loss_pct = 100 * lost / sent if method == "icmp" and sent else nan
        features += [mean_ms, mean_ms - rtts_ms.min(), jitter_ms, loss_pct]
    return [*features, rtts_ms.min(), time_s - reply_times_s[-1]]


def _settled_pings(time_s: int, pings: Sequence[Ping]) -> list[_SettledPing]:
    """Returns the pings of the last MEMORY_S seconds of playback whose outcome was known before `time_s`."""
    settled = []
    for ping in pings:
        if ping.idle or ping.outcome == "error" or ping.time_s <= time_s - MEMORY_S:
            continue
        wait_s = PING_TIMEOUT_S if ping.rtt_ms is None else ping.rtt_ms / 1000
        if ping.time_s + wait_s < time_s:
            settled.append(_SettledPing(ping.time_s + wait_s, ping))
    return settled
