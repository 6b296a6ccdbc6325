"""The link's arithmetic, on a clock of the test's own."""

from itertools import pairwise
from statistics import fmean, pstdev

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.derive.network.link_capacity import LinkCapacity
from collector.errors import PlanError
from collector.lab.emulation.link_model import LinkModel
from collector.lab.links.builder import PRESETS, make_link
from collector.lab.links.traces import Trace

STEPS = st.lists(st.tuples(st.floats(0.01, 5), st.just(0.0) | st.floats(10, 50_000)), min_size=1, max_size=6)


def link(seed=0, **parameters):
    return make_link(parameters, seconds=30, seed=seed)


@given(STEPS.filter(lambda steps: any(kbps for _, kbps in steps)), st.floats(0, 100), st.integers(40, 10**6))
def test_what_is_sent_takes_just_the_time_in_which_the_link_carries_it(steps, start_s, size):
    capacity = LinkCapacity(tuple(steps))
    done_s = capacity.done_at(start_s, size)
    assert capacity.mean_kbps(start_s, done_s) * 125 * (done_s - start_s) == pytest.approx(size, rel=1e-4)


def test_a_packet_waits_out_an_outage_and_the_steps_repeat():
    capacity = LinkCapacity(((1, 80), (2, 0)))
    assert [capacity.done_at(at_s, 5000) for at_s in (0, 0.5, 0.75, 2)] == pytest.approx([0.5, 1, 3.25, 3.5])


def test_a_burst_fills_the_queue_and_the_rest_is_dropped():
    model = LinkModel(link(kbps=1200, rtt_ms=40, queue_ms=200))
    arrivals = [model.send_down(0, 1500) for _ in range(22)]
    assert arrivals[:20] == pytest.approx([0.02 + 0.01 * number for number in range(1, 21)])
    assert (arrivals[20:], model.uplink_delay_s) == ([None, None], 0.02)
    assert model.send_down(0.011, 1500) == pytest.approx(0.23)


@pytest.mark.parametrize(("rtt_ms", "jitter_ms"), [(50, 5), (100, 40)])
def test_jitter_has_its_deviation_keeps_the_mean_and_reorders_nothing(rtt_ms, jitter_ms):
    model = LinkModel(link(kbps=1_000_000, rtt_ms=rtt_ms, jitter_ms=jitter_ms))
    sent = [0.037 * number for number in range(30_000)]
    arrivals = [model.send_down(at_s, 100) for at_s in sent]
    rtts_ms = [
        (arrival - at_s + model.uplink_delay_s) * 1000 for at_s, arrival in zip(sent, arrivals, strict=True)
    ]
    assert (fmean(rtts_ms), pstdev(rtts_ms)) == pytest.approx((rtt_ms, jitter_ms), rel=0.04)
    assert all(
        at_s <= earlier < later for at_s, (earlier, later) in zip(sent, pairwise(arrivals), strict=False)
    )


def test_loss_is_binomial():
    model = LinkModel(link(kbps=1000, loss_pct=2))
    assert 1870 < [model.send_down(second, 100) for second in range(100_000)].count(None) < 2130


def test_a_varying_link_has_its_mean_and_follows_its_seed():
    means = [
        LinkCapacity(link(seed, kbps=1000, variation=0.8).steps).mean_kbps(0, 150) for seed in range(300)
    ]
    assert fmean(means) == pytest.approx(1000, rel=0.04)
    assert (
        link(1, kbps=1000, variation=0.8)
        == link(1, kbps=1000, variation=0.8)
        != link(2, kbps=1000, variation=0.8)
    )


def test_an_outage_falls_within_the_watching():
    (before_s, _), outage, (_, after), *_ = link(kbps=900, outage_s=7).steps
    assert (4 < before_s < 22, outage, after) == (True, (7, 0), 900)


def test_parameters_override_a_preset_and_a_trace_starts_where_it_is_told():
    assert all(make_link({}, preset=name, seconds=30, seed=0).rtt_ms for name in PRESETS)
    made = make_link({"rtt_ms": 5}, preset="Congested Wi-Fi", seconds=30, seed=0)
    assert (made.rtt_ms, made.jitter_ms, made.loss_pct) == (5, 2, 1)
    made = make_link({"trace_start_s": 4}, trace=Trace("t", ((1, 100), (2, 200)), 20), seconds=30, seed=0)
    assert (made.steps[:3], made.rtt_ms) == (((2, 200), (1, 100), (2, 200)), 20)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({}, "needs a preset"),
        ({"kbps": 5}, "kbps must be"),
        ({"kbps": 500, "rtt_ms": 10, "jitter_ms": 9}, "at most 40%"),
    ],
)
def test_an_impossible_link_is_refused(parameters, words):
    with pytest.raises(PlanError, match=words):
        link(**parameters)
