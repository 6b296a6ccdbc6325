import json
import random
import shlex
from datetime import UTC, datetime, timedelta

from typer.testing import CliRunner

import qoelab
from benchmarks.incidents import Outcome, our_reports
from benchmarks.testbed.fleet import simulate_fleet
from qoelab.cli import app
from tests.stored import NOON, add, row

HOURS = 240
FAILED = {"status": "failed", "mos": None, "cause": "service", "cause_evidence": "HTTP 503"}


def fill(store, trouble, targets=4, probes=1, hours=HOURS):
    """Each probe measures each target hourly. `trouble(hour, target, probe)` gives a session's odd fields."""
    rng = random.Random(0)
    add(
        store,
        *(
            row(
                60 * hour + target + probe / 10,
                **{"target": f"t{target}", "probe": f"p{probe}", "tags": {"isp": "AB"[probe % 2]}}
                | {"mos": rng.gauss(4.4 - target / 6, 0.1), "media_host": f"cdn-{rng.choice('ab')}"}
                | (trouble(hour, target, probe) or {}),
            )
            for hour in range(hours)
            for target in range(targets)
            for probe in range(probes)
        ),
    )


def at(hour):
    return NOON + timedelta(hours=hour)


def test_a_collapse_five_days_ago_is_found_and_leads_to_its_sessions(store, address):
    fill(store, lambda hour, target, _: target == 0 and 120 <= hour < 130 and {"mos": 1.4, "cause": "loss"})
    [found] = qoelab.incidents(address)
    assert (found.common, found.since, found.until) == (
        {"target": ["t0"]},
        at(120),
        at(129) + timedelta(seconds=1),
    )
    assert (found.sessions, found.hit, found.mos, found.cause, found.ongoing) == (10, 10, 1.4, "loss", False)
    assert store.session(found.example_session_id).mos == 1.4
    # It fills this period, and is still told from the normal and given whole.
    assert qoelab.incidents(address, since=at(122), until=at(126))[0].since == found.since
    assert [len(qoelab.incidents(address, cause=cause)) for cause in ("loss", "server")] == [1, 0]
    assert qoelab.incidents(address, since=at(131)) == qoelab.incidents(address, target="t1") == []

    def run(*words):
        return CliRunner().invoke(app, [*words, "--db", address], catch_exceptions=False).stdout

    lines = run("incidents").splitlines()
    assert lines[0] == "2026-03-07 12:00 to 21:00 UTC: only target t0"
    assert [each["mos"] for each in json.loads(run(*shlex.split(lines[-1])[1:], "--json"))] == [1.4] * 10
    [document] = json.loads(run("incidents", "--json"))
    assert len(qoelab.read_sessions(address, **document["filters"])) == document["sessions"]


def test_a_target_that_always_fails_is_one_ongoing_incident(store, address):
    fill(store, lambda hour, target, _: target == 1 and FAILED | {"media_host": None}, targets=2)
    [found] = qoelab.incidents(address, since=at(HOURS - 24))
    assert (found.description, found.ongoing, found.began_earlier) == ("only target t1", True, True)
    assert (found.cause, found.cause_evidence, found.failed) == ("service", "HTTP 503", found.sessions)


def test_an_incident_that_outlasts_the_search_says_so_and_counts_its_hits_in_the_period(store, address):
    fill(store, lambda hour, target, _: target == 1 and hour >= 30 and FAILED, targets=2, hours=300)
    [found] = qoelab.incidents(address, since=at(24), until=at(36))
    assert (found.lasted_longer, found.hit_in_period, found.hit > 100) == (True, 6, True)


def test_a_filter_neither_revives_an_old_incident_nor_moves_the_week(store, address):
    fill(store, lambda hour, target, _: target == 1 and hour >= 50 and FAILED, targets=2, hours=60)
    add(store, row(60 * 400, target="t0", mos=4.4))
    assert [each.ongoing for each in qoelab.incidents(address, since=at(0), target="t1")] == [False]
    assert qoelab.incidents(address, target="t1") == []


def test_a_probe_whose_clock_is_ahead_does_not_end_an_incident(store, address):
    fill(store, lambda hour, target, _: target == 1 and hour > 50 and FAILED, targets=2, hours=60)
    add(store, row(600, since=datetime.now(UTC), probe="ahead", mos=4.0))
    assert [each.ongoing for each in qoelab.incidents(address)] == [True]


def test_one_event_on_many_probes_is_one_incident(store, address):
    def trouble(hour, target, probe):
        if 20 <= hour < 26 and probe % 2 and target == 0:
            return FAILED | {"cause_host": "cdn-b"}
        if 40 <= hour < 45 and probe in (0, 1, 4):
            return {"mos": 2.0}  # Some of these come from a host that serves at no other time.
        return {"media_host": "cdn-b" if target == 0 else "cdn\x1fa"}

    fill(store, trouble, targets=2, probes=8, hours=60)
    assert [each.description for each in qoelab.incidents(address)] == [
        "only probe p0 or p1 or p4",
        "only target t0, only host cdn-b, only isp=B",
    ]


def test_an_empty_store_and_a_single_session_have_none(store, address):
    assert qoelab.incidents(address) == []
    add(store, row(status="failed"))
    assert qoelab.incidents(address) == []


def test_incidents_in_a_simulated_fleet_are_found_with_their_names():
    table, planted = simulate_fleet(0, 7, incidents=20, quiet_days=2)
    outcome = Outcome()
    outcome.add(planted, our_reports(table))
    assert outcome.right["all"] >= 17
    assert outcome.false + outcome.extra <= 2
