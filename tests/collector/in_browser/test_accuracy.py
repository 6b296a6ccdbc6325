import pytest

from benchmarks.testbed.cases import CASES
from benchmarks.testbed.clips import HIGH
from benchmarks.testbed.packaging import package
from benchmarks.testbed.site import FOREVER, Hold, site
from benchmarks.testbed.trial import run_trial
from collector.derive.network.link_capacity import steady_link

pytestmark = [pytest.mark.alone, pytest.mark.slow]


@pytest.mark.parametrize("case", [case for case in CASES if case.quick], ids=lambda case: case.name)
def test_against_the_pixels_and_the_servers_log(case, tmp_path):
    assert run_trial(case, tmp_path).misses(case) == []


def test_a_stall_open_at_the_end_counts(probe):
    with site(package("fmp4", HIGH), Hold(r"-3\.", FOREVER)) as served:
        session = probe.measure(f"{served.url}/master.m3u8", "--seconds", "7")
    [stall] = session["stalls"]
    assert stall["open_at_end"]
    assert stall["position_s"] == pytest.approx(4, abs=0.2)
    assert stall["duration_s"] == pytest.approx(3, abs=0.3)
    assert session["stalling_quality"] < 3


def test_throughput_is_the_links_and_pings_come_five_a_second(probe):
    with site(package("mp4", HIGH), link=steady_link(2000)) as served:
        session = probe.measure(f"{served.url}/video.mp4", "--seconds", "4")
    assert session["throughput_kbps"] == pytest.approx(2000, rel=0.05)
    pings = [ping for ping in session["pings"] if ping["method"] == session["ping_method"]]
    playing = [ping for ping in pings if 0 <= ping["time_s"] - session["first_frame_s"] < 4]
    assert len(playing) == pytest.approx(20, abs=1)
    assert (sum(ping["idle"] for ping in pings), session["ping_address"]) == (5, "127.0.0.1")
