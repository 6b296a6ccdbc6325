import random

import pytest

from benchmarks.interval_coverage import difference_coverage
from storage.errors import InputError
from storage.query.comparison import compare, compare_selections
from storage.query.filters import make_selection
from storage.query.selection import EVERYTHING
from tests.stored import add, row


def test_pairing_by_time_shows_a_small_difference_under_a_shared_dip(store):
    rng = random.Random(0)
    add(
        store,
        *(
            row(30 * n, tags={"isp": isp}, mos=rng.gauss(level - (n % 48 >= 38), 0.1))
            for n in range(336)
            for isp, level in (("A", 4.3), ("B", 4.23))
        ),
    )
    worse, better = compare(store, EVERYTHING, "tag:isp", "mos")
    assert worse.summary.mos.high > better.summary.mos.low
    assert (worse.difference.verdict, better.difference.verdict) == ("worse", "better")
    assert better.difference.paired
    assert better.difference.low < 0.07 < better.difference.high < better.difference.low + 0.05
    worse, baseline = compare(store, EVERYTHING, "tag:isp", "failure_pct", baseline="A")
    assert (worse.difference.verdict, baseline.difference) == ("unclear", None)
    assert worse.difference.low < 0 < worse.difference.high


def test_a_small_steady_share_of_stalled_time_shows_and_no_interval_exceeds_100_points(store):
    for probe, stalled_s in (("clean", 0.0), ("stalls", 1.2)):
        times = {"watched_s": 60.0, "stall_duration_s": stalled_s}
        add(store, *(row(60 * n, probe=probe, **times) for n in range(100)))
    add(store, *(row(60 * n, probe="dead", status="failed") for n in range(100)))
    found = {
        each.summary.group["probe"]: each
        for each in compare(store, EVERYTHING, "probe", "stalled_pct", "clean")
    }
    assert found["stalls"].difference.verdict == "worse"
    dead = compare(store, EVERYTHING, "probe", baseline="clean")[0].difference
    assert (dead.low, dead.value) == (-100, -100)


def test_groups_from_different_times_are_not_paired(store):
    add(store, *(row(n, probe="early", mos=4 + n % 2 / 10) for n in range(20)))
    add(store, *(row(100 + n, probe="late", status="failed") for n in range(20)))
    late, _ = compare(store, EVERYTHING, "probe")
    assert (late.difference.value, late.difference.paired, late.difference.verdict) == (-100, False, "worse")
    change = compare_selections(store, make_selection(probe="late"), make_selection(probe="early"))
    changes = change.differences
    assert (change.summary.failed, change.baseline.failed) == (20, 0)
    assert (changes["failure_pct"].verdict, changes["mos"].verdict) == ("worse", "unknown")
    with pytest.raises(InputError, match="'middle'"):
        compare(store, EVERYTHING, "probe", baseline="middle")


@pytest.mark.parametrize("name", ["MOS", "failed"])
def test_equal_groups_seldom_get_a_verdict(name):
    paired, _ = difference_coverage(name, count=1008, spell=12, trials=300)
    assert 0.91 < paired < 0.995
