"""Checks the good share, the figures by host, and that each group and point leads to its own sessions."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from pytest import approx  # noqa: PT013

from storage.errors import InputError
from storage.query.filters import filters_of, make_selection
from storage.query.grouping import GROUPINGS, select_group, select_time
from storage.query.names import CauseCount, StoredNames, cause_counts, stored_names
from storage.query.pages import SORTS, list_page, worst_sessions
from storage.query.selection import EVERYTHING
from storage.query.summary import rank, summarise, trends
from storage.session import HostShare
from tests.stored import NOON, add, row


def played(minute=0, **fields):
    usual = {"mos": 4.4, "startup_delay_s": 1.0, "stall_count": 0, "stall_duration_s": 0.0}
    return row(minute, **usual | {"played_s": 60.0, "watched_s": 60.0} | fields)


def share(host, played_s, *, stalled_s=0.0, at_fault=False):
    unused = {
        "media_bytes": 1,
        "request_count": 1,
        "wait_ms": None,
        "throughput_kbps": None,
        "error_count": 0,
    }
    stalls = {"stall_count": int(stalled_s > 0), "stall_duration_s": stalled_s}
    return HostShare(host=host, played_s=played_s, at_fault=at_fault, **stalls, **unused)


def ids(store, **filters):
    return "".join(sorted(store.ids(make_selection(**filters))))


def test_what_is_good_follows_the_thresholds(store):
    add(
        store,
        played(id="a", is_live=True, error_count=0),
        played(id="b", startup_delay_s=6.0, is_live=False),
        played(id="c", stall_count=1, cause="loss"),
        played(id="d", mos=3.0, extended_mos=4.0),
        played(id="e", mos=None),
        played(id="f", status="failed", mos=None, error_count=2, cause="service"),
        row(id="g", status="invalid", cause="probe"),
    )
    [found] = summarise(store, EVERYTHING, [])
    assert (found.good_pct.value, found.good_pct.sessions, found.unscored) == (approx(100 / 3), 6, 1)
    assert (found.mos.value, found.extended_mos.value, found.extended_mos.sessions) == approx((4.05, 4, 1))
    assert (ids(store, good=True), ids(store, good=False)) == ("ae", "bcdf")
    assert ids(store, good=True, good_startup_s=6, good_score="extended_mos") == "abde"
    assert summarise(store, make_selection(good_mos=4.5), [])[0].good_pct.value == approx(100 / 6)
    assert [ids(store, stalled=True), ids(store, errors=True), ids(store, live=False)] == ["c", "f", "b"]
    assert cause_counts(store, EVERYTHING) == [
        CauseCount(None, 2),
        CauseCount("loss", 1),
        CauseCount("service", 1),
    ]


def test_trouble_counts_only_against_the_host_at_fault(store):
    stalled = {"mos": 2.0, "stall_count": 1, "stall_duration_s": 10.0, "watched_s": 70.0}
    add(
        store,
        played(
            id="a",
            media_host="fast",
            cause_host="slow",
            **stalled,
            hosts=(share("fast", 50), share("slow", 10, stalled_s=10, at_fault=True), share("unplayed", 0)),
        ),
        played(id="b", media_host="fast", hosts=(share("fast", 40), share("slow", 20))),
        played(
            id="c", media_host="fast", cause_host="keys", status="failed", mos=None, hosts=(share("fast", 5),)
        ),
        played(id="d", media_host="old", **stalled),
        row(id="e", status="failed", media_host="old"),
        row(id="f", status="failed"),
    )
    found = {
        s.group["media_host"]: (s.sessions, s.failed, s.good_pct.value, s.mos.value, s.stall_count.value)
        for s in summarise(store, EVERYTHING, ["host"])
    }
    assert found == {
        "fast": (3, 0, 100, 4.4, 0),
        "slow": (2, 0, 50, approx(3.2), 0.5),
        "keys": (1, 1, 0, None, 0),
        "old": (2, 1, 0, 2, 1),
        None: (1, 1, 0, None, None),
    }
    assert [ids(store, host=name) for name in ("fast", "slow", "unplayed", "(none)")] == [
        "abc",
        "ab",
        "",
        "f",
    ]
    assert [each.group for each in summarise(store, make_selection(host="fast"), ["host"])] == [
        {"media_host": "fast"}
    ]
    assert trends(store, EVERYTHING, ["host"])[0].summary.sessions == 6


def test_every_group_and_point_links_to_exactly_its_sessions(store):
    start = datetime(2026, 3, 27, 22, 59, 59, 999_900, tzinfo=UTC)  # The clocks change in the second night.
    varied = {
        "target": ["news", "https://tv.example/"],
        "cause": [None, "loss", "server"],
        "player": [None, "hls.js"],
        "video_height_px": [None, 360, 1080],
        "cache_status": [None, "hit"],
        "media_host": [None, "a", "b"],
        "tags": [{}, {"isp": "A=1"}],
    }
    add(
        store,
        *(row(240 * n, since=start, **{k: v[n % len(v)] for k, v in varied.items()}) for n in range(20)),
    )
    selection = make_selection(timezone="Europe/Berlin", since="2026-03-28T02:00", good_mos=3)
    for grouping in GROUPINGS:
        groups = summarise(store, selection, [grouping.replace("NAME", "isp")])
        assert sum(group.sessions for group in groups) == 19
        for group in groups:
            own = select_group(selection, group.group)
            assert make_selection(**filters_of(own)) == own
            assert store.count(own) == group.sessions, group.group
    assert [s.group["week"] for s in summarise(store, selection, ["week"])] == ["2026-W13", "2026-W14"]
    for point in filter(None, trends(store, selection, [])[0].points):
        [session] = store.latest(9, select_time(selection, point.since, point.until))
        assert point.at == session.started_at


def test_a_group_that_fails_ranks_below_one_that_only_scores_lower(store):
    add(store, played(target="flaky", mos=4.8), row(target="flaky", status="failed"), played(target="steady"))
    add(store, row(target="dead", status="failed"), row(target="unmeasured", status="invalid"))
    ranked = sorted(summarise(store, EVERYTHING, ["target"]), key=rank)
    assert [each.group["target"] for each in ranked] == ["dead", "flaky", "steady", "unmeasured"]


def test_names_come_from_all_sessions(store):
    long = "x" * 300
    add(store, row(target=f"{long}1", tags={"a": long, "isp": "Köln"}, hosts=(share("second", 1),)))
    add(store, row(target=f"{long}2", tags={"a": long, "isp": "B"}, media_host="first", player="hls.js"))
    assert stored_names(store) == StoredNames(
        [f"{long}1", f"{long}2"], ["p1"], ["first", "second"], ["hls.js"], {"a": [long], "isp": ["B", "Köln"]}
    )


def test_pages_lead_forth_and_back_in_every_order(store):
    stored = add(store, *(played(n // 2, mos=None if n == 3 else 4.5 - n / 4) for n in range(7)))
    for sort in SORTS:
        pages = [list_page(store, EVERYTHING, 3, sort=sort)]
        while pages[-1].next:
            pages.append(list_page(store, EVERYTHING, 3, pages[-1].next, sort))
        assert sorted(s.id for page in pages for s in page.sessions) == sorted(s.id for s in stored)
        assert (pages[0].total, pages[0].previous) == (7, None)
        assert [list_page(store, EVERYTHING, 3, page.previous, sort) for page in pages[1:]] == pages[:-1]
    assert [s.mos for s in list_page(store, EVERYTHING, 9, sort="mos").sessions] == [
        3,
        3.25,
        3.5,
        4,
        4.25,
        4.5,
        None,
    ]
    [failed] = add(store, row(status="failed", since=NOON - timedelta(days=5)))
    assert [s.id for s in worst_sessions(store, EVERYTHING, 3)] == [failed.id, stored[6].id, stored[5].id]
    assert worst_sessions(store, replace(EVERYTHING, statuses=("invalid",)), 3) == []


@pytest.mark.parametrize(
    "given",
    [
        {"cause": "weather"},
        {"hour": 24},
        {"rendition": "HD"},
        {"good_mos": 0},
        {"good_score": "vmaf"},
        {"stalled": "no"},
        {"targets": "news"},
    ],
)
def test_a_wrong_filter_is_refused(given):
    with pytest.raises(InputError):
        make_selection(**given)
