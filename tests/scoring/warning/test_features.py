from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collector.derive.network.downloads import Transfer, second_rates
from scoring.warning.features import FEATURE_NAMES, features_at, first_request_s, has_pings
from storage.recording import Ping
from storage.session import Rate
from tests.learned import sample


def cut_pings(pings, end_s):
    """As in a recording that ends then: a ping that is still on its way is never answered."""
    return [
        ping
        if ping.time_s + (ping.rtt_ms or 0) / 1000 < end_s
        else replace(ping, outcome="lost", rtt_ms=None)
        for ping in pings
        if ping.time_s < end_s
    ]


def cut_transfers(transfers, end_s):
    return [
        replace(each, end_s=min(each.end_s, end_s), arrivals=tuple(a for a in each.arrivals if a[0] < end_s))
        for each in transfers
        if each.start_s < end_s
    ]


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(2, 49))
def test_a_recording_that_is_cut_short_gives_the_same_features(seed, end_s):
    random, transfers = np.random.default_rng(seed), []
    for start_s in (0.5, *random.uniform(0, 50, 12)):
        times = np.sort(start_s + random.exponential(2, 5))
        arrivals = tuple(zip(times, random.integers(1, 10**5, 5), strict=True))
        transfers.append(
            Transfer("u", "media", "h", start_s, times[-1], 0, 0, arrivals, False, 200, None, "", None)
        )
    pings = [
        Ping(n / 5, "a", "icmp", False, *(("reply", random.uniform(1, 2900)) if n % 7 else ("lost",)))
        for n in range(250)
    ]
    whole = features_at(end_s, second_rates(transfers, 50), pings)
    cut = features_at(end_s, second_rates(cut_transfers(transfers, end_s), end_s), cut_pings(pings, end_s))
    np.testing.assert_array_equal(cut, whole)


def test_so_do_measured_sessions():
    for session in [each for each in sample() if each.stall_count][:5]:
        for end_s in range(first_request_s(session.rates) + 1, len(session.rates), 3):
            cut = features_at(end_s, session.rates[:end_s], cut_pings(session.pings, end_s))
            np.testing.assert_array_equal(cut, features_at(end_s, session.rates, session.pings))


def test_the_figures_of_a_link_that_dies():
    rates = [Rate(0, 0, 0), *(Rate(n, 125_000, 0.25) for n in range(1, 9)), Rate(9, 0, 1), Rate(10, 0, 1)]
    pings = [Ping(n + 0.5, "a", "icmp", False, "reply", 20 + 10 * n) for n in range(7)]
    pings += [Ping(n + 0.5, "a", "icmp", False, "lost") for n in range(7, 11)]
    found = dict(zip(FEATURE_NAMES, features_at(11, rates, pings), strict=True))
    wanted = {
        "age_s": 10,
        "traffic_10s_kbps": 800,
        "speed_10s_kbps": 2000,
        "speed_1s_kbps": 0,
        "since_idle_s": 2,
    }
    wanted |= {"loss_5s_pct": 50, "queueing_5s_ms": 60, "since_reply_s": 4.42}
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)
    assert not has_pings(features_at(11, rates, []))
