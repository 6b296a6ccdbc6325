import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from collector.derive.time_series import time_series_of
from qoelab.api.monitoring import store_overview
from storage.errors import InputError
from storage.query.selection import EVERYTHING
from storage.store import Store
from tests.stored import add, measured, row


def figure(page):
    assert page.status_code == 200
    return json.loads(re.search("data-figure='(.*?)'", page.text)[1])


def test_the_overview_draws_the_last_weeks_means_and_spread(client, store):
    week = 7 * 24 * 60
    add(
        store, row(-1, mos=5.0), row(1, mos=2.0), row(2, mos=4.0), row(week, mos=1.5), row(9, status="failed")
    )
    line, crosses = figure(client.get("/"))["data"]
    assert crosses["text"] == ["news<br>MOS 3.00, deviation 1.41<br>2 scored, 1 failed"]
    assert line["y"] == [3.0, *[None] * 28, 1.5]
    assert line["error_y"]["array"][0] == pytest.approx(2**0.5)
    assert figure(client.get("/?since=all&target=&min_mos=4.5"))["data"][0]["y"][0] == 5.0
    assert "No session matches" in client.get("/?probe=other").text


def test_no_filter_or_wrong_clock_moves_the_window_and_old_data_says_so(client, store):
    add(store, row(mos=2.0), row(-99_999, status="failed"), row(99_999, since=datetime.now(UTC), mos=4.5))
    page = client.get("/")
    assert (figure(page)["data"][0]["y"][0], "are not current" in page.text) == (2.0, True)
    assert "No session matches" in client.get("/?status=failed").text
    assert "qoelab_mos{" not in client.get("/metrics").text


def test_a_target_that_has_begun_to_fail_is_an_incident_and_the_least_good_come_first(client, store):
    add(store, *(row(60 * n, target=f"t{k}", mos=3.0 + k / 9) for n in range(27) for k in range(9)))
    add(store, *(row(60 * n, target="t8", status="failed") for n in (27, 28, 29)))
    assert [trace["name"] for trace in figure(client.get("/"))["data"][:4]] == ["all", "t0", "t1", "t2"]
    [incident] = store_overview(store, EVERYTHING, "target").incidents
    assert (incident.description, incident.ongoing) == ("only target t8", True)


def test_a_comparison_has_the_summarys_intervals(client, store):
    add(store, *(row(n, mos=2 + n % 2 + n / 20, tags={"isp": "AB"[n % 2]}) for n in range(10)))
    chart = figure(client.get("/compare?by=tag:isp"))
    means = [group["mos"] for group in client.get("/api/summary?by=tag:isp").json()]
    assert (chart["layout"]["yaxis"]["ticktext"], chart["data"][0]["x"]) == (
        ["A", "B"],
        [m["value"] for m in means],
    )
    assert chart["data"][0]["error_x"]["array"] == pytest.approx([m["high"] - m["value"] for m in means])


def test_a_session_has_the_same_times_with_and_without_its_recording():
    session, recording = measured()
    whole, bare = time_series_of(session, recording), time_series_of(session, None)
    assert [*bare.seconds_s, bare.end_s] == pytest.approx([*whole.seconds_s, whole.end_s], abs=0.1)
    assert whole.seconds_s[6] - whole.seconds_s[4] == pytest.approx(2 + session.stall_duration_s, abs=0.1)
    assert ([each.bytes for each in whole.downloads], bool(whole.buffer), bare.buffer) == (
        [5_000_000],
        True,
        [],
    )


def test_every_kind_of_session_has_a_page(visit, tmp_path):
    session, recording = measured()
    with Store(tmp_path / "q.db", create=True) as store:
        store.save(session, recording)
        others = add(
            store,
            replace(session, id="b" * 32, mos_model="trees that are not here"),
            row(status="failed", failure_reason="HTTP 503"),
            row(status="invalid", failure_reason="no CPU"),
            row(unknown={"mos": "the codec is unknown"}),
        )
    client = visit(tmp_path / "q.db")
    texts = [client.get(f"/sessions/{each.id}").text for each in (session, *others)]
    wanted = (
        "MOS lost",
        "has no recording",
        "<b>the service</b>",
        "<b>the probe</b>",
        "but the codec is unknown",
    )
    assert [words in text for words, text in zip(wanted, texts, strict=True)] == [True] * 5
    assert client.get("/sessions/zz").status_code == 404


def test_translate_answers_both_ways(visit, tmp_path):
    client = visit(tmp_path / "none.db")
    forward = client.get("/translate?throughput_kbps=3000&rtt_ms=&mos=").text
    assert "Chance of a stall" in forward
    assert "hossfeld-2012-startup-delay" in forward
    assert figure(client.get("/translate?mos=3"))["data"][0]["name"] == "0% loss"
    assert "The best is" in client.get("/translate?mos=5").text
    assert "between 1 and 5" in client.get("/translate?mos=7").text


def test_a_message_names_an_option_as_the_form_or_the_query_does(client, monkeypatch):
    def refuse(**filters):
        raise InputError("lower `min_mos=`, or use `db=`")

    monkeypatch.setattr("qoelab.dashboard.queries.make_selection", refuse)
    assert "lower “MOS from”, or use --db" in client.get("/sessions").text
    assert client.get("/api/sessions").json() == {"detail": "lower min_mos, or use --db"}
