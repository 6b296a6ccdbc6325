"""A live source with a known clock, through a player that remuxes its segments and shifts their times."""

import pytest

from benchmarks.testbed.cases import page
from benchmarks.testbed.clips import HIGH
from benchmarks.testbed.ground_truth import filming
from benchmarks.testbed.live_source import LiveSource
from benchmarks.testbed.packaging import package
from benchmarks.testbed.site import site

pytestmark = pytest.mark.slow


def test_the_latency_is_that_of_the_frames_on_screen(probe):
    with site(package("ts", HIGH)) as served, filming(probe.folder / "tmp") as film:
        source = LiveSource(served)
        source.add_routes()
        session = probe.measure(served.url + page("hlsjs"))
    start = probe.recording.started_at.timestamp() + session["first_frame_s"]
    true_s = source.mean_latency_s(film.sightings(), start, start + session["watched_s"])
    assert (session["is_live"], session["live_latency_s"]) == (True, pytest.approx(true_s, abs=0.2))
    assert (session["black_s"], session["still_s"]) == (0, 0)
