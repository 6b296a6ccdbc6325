import re
from datetime import UTC, datetime, timedelta
from html import unescape

from qoelab.api.monitoring import store_overview
from qoelab.dashboard.links import Links
from qoelab.dashboard.trend_chart import trend_chart
from storage.fleet.alerts import fire
from storage.fleet.heartbeats import write_heartbeat
from storage.query.good import GoodThresholds
from storage.query.selection import EVERYTHING
from storage.store import Store
from tests.fleet import alert, heartbeat
from tests.qoelab.dashboard.reading import follow, links_of, text_of, total_of
from tests.stored import NOON, add, row

WEEK = 7 * 24 * 60


def test_the_overview_opens_with_a_collapse_five_days_ago_and_draws_it(visit, fleet):
    client = visit(fleet)
    page = client.get("/")
    text = text_of(page)
    assert (
        text.index("1 incident Only target t9")
        < text.index("10 of 10 sessions hit")
        < text.index("Good sessions")
    )
    assert "target=t9" in links_of(page, "dot colour-1")[0]
    assert total_of(follow(client, page, "Only target t9")) == 10
    assert "9% of pings were lost" in text_of(follow(client, page, "See an example"))
    assert (
        total_of(follow(client, page, "packet loss")) == total_of(follow(client, page, "Good sessions")) == 10
    )


def test_each_point_leads_to_as_many_sessions_as_it_stands_for(client, store):
    add(store, *(row(n * n, target="ab"[n % 2], probe="pq"[n % 3 > 0], mos=2 + n % 3) for n in range(9)))
    page = client.get("/?probe=q&timezone=Berlin")
    points = set(re.findall(r'href="([^"]*)" aria-label="[^"]*&#10;(\d+) session', page.text))
    assert len(points) > 8
    for url, count in points:
        assert ("probe=q" in url, "timezone=Berlin" in url) == (True, True)
        assert total_of(client.get(unescape(url))) == int(count)


def test_a_point_has_its_sessions_mean_spread_and_dates(store):
    add(store, row(0, mos=2.0), row(2, mos=4.0), row(9, status="failed"), row(150 * WEEK, mos=1.5))
    chart = trend_chart(store_overview(store, EVERYTHING, "target"), "mos", UTC, Links())
    first, cross, last = chart.score.lines[0].marks
    assert first.tip[1:] == [
        "2026-03-02 12:00 to 12:09",
        "3 sessions, 33% good, 1 failed",
        "MOS 3.00, deviation 1.41",
    ]
    assert (first.y, first.bar, cross.is_cross, last.y) == (50, (14.64, 85.36), True, 12.5)
    assert [first.x, last.x] == [chart.time.at((NOON + timedelta(weeks=n)).timestamp()) for n in (0, 150)]


def test_what_the_last_week_leaves_out_is_counted_and_linked(client, store):
    add(store, row(mos=2.0), row(-99_999, status="failed"), row(99_999, since=datetime.now(UTC), mos=4.5))
    add(store, *(row(n, probe="sample", origin="sample", mos=3.0) for n in range(4)))
    page = client.get("/")
    assert "Not shown: 1 older 1 dated in the future 4 in the lab sample" in text_of(page)
    assert ("MOS 2.00" in text_of(page), "are not current" in page.text) == (True, True)
    assert total_of(follow(client, page, ">Sessions<")) == 1
    assert total_of(follow(client, client.get("/sessions"), "lab sample")) == 4
    assert total_of(follow(client, client.get("/sessions?status=failed"), "1 older")) == 1
    assert "qoelab_mos{" not in client.get("/metrics").text


def test_a_listing_gives_reasons_sorts_and_pages_both_ways(client, store):
    add(
        store,
        *(row(n, mos=4.5 - n % 3) for n in range(5)),
        row(2, status="failed", failure_reason="HTTP 503"),
    )
    first = client.get("/sessions?limit=2&since=all")
    second = follow(client, first, "Older")
    assert links_of(follow(client, second, "Newer"), "/sessions/") == links_of(first, "/sessions/")
    assert (total_of(second), links_of(first, "Newer")) == (6, [])
    assert re.search(r"failed news p1 HTTP 503 \S+ \S+ 2.50", text_of(follow(client, second, ">worst<")))
    assert total_of(follow(client, client.get("/"), "Failed")) == 1


def test_the_thresholds_come_from_the_request_or_else_from_the_server(visit, fleet):
    strict = visit(fleet, thresholds=GoodThresholds(startup_s=0.5))
    assert "Good sessions 0.0%" in text_of(strict.get("/?target=t0"))
    page = strict.get("/?target=t0&good_startup_s=1,5 s")
    assert "Good sessions 100.0%" in text_of(page)
    assert "started within 1.5 s" in text_of(follow(strict, page, ">Compare<"))


def test_a_tag_narrows_the_alerts(client, store):
    add(store, row(probe="p2", tags={"isp": "B"}, mos=3.0))
    write_heartbeat(store, heartbeat(probe="p1", tags={"isp": "A"}))
    for probe in ("p1", "p2"):
        fire(store, alert(probe=probe))
    for query, probes in (("", {"p1", "p2"}), ("tag=isp=A", {"p1"}), ("tag=isp=B", {"p2"})):
        assert set(re.findall(r"news on (p\d)", text_of(client.get(f"/?{query}")))) == probes


def test_an_isp_that_often_fails_is_never_the_best(visit, tmp_path):
    def session(n, isp):
        if isp == "dead" or (isp == "flaky" and n % 2):
            return row(n, tags={"isp": isp}, status="failed")
        return row(n, tags={"isp": isp}, mos={"flaky": 4.8, "A": 4.07, "B": 4.0}[isp] - n // 10 % 2 / 3)

    with Store(tmp_path / "q.db", create=True) as store:
        add(store, *(session(n, isp) for n in range(120) for isp in ("dead", "flaky", "A", "B")))
        add(store, row(-9 * WEEK, tags={"old": "x"}))
    client = visit(tmp_path / "q.db")
    for query in ("", "&figure=mos"):
        page = client.get(f"/compare?by=tag:isp{query}")
        assert re.findall(r"(\w+) 120 sessions", text_of(page)) == ["dead", "flaky", "B", "A"]
    assert ("all failed" in page.text, "50% failed" in page.text, "badge good" in page.text) == (
        True,
        True,
        False,
    )
    text = text_of(follow(client, page, "baseline=B"))
    assert re.search(r"A 120 sessions [^+]* \+0.07 \+0.07 to \+0.07 better", text)
    assert total_of(follow(client, page, ">flaky<")) == 120
    assert links_of(page, "by=tag:old")
