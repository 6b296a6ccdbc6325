import queue
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from collector.daemon.schedule import scheduler
from collector.daemon.schedule.cron import parse_cron
from collector.daemon.schedule.trigger import Schedule, Trigger
from tests.fleet import TARGET, config

BERLIN = ZoneInfo("Europe/Berlin")
MONDAY = datetime(2026, 3, 2, 12, tzinfo=UTC)


def runs(line, count, start=MONDAY, zone=BERLIN, form="%a %d %H:%M"):
    trigger = Trigger(Schedule(None, parse_cron(line), zone), start, "")
    return [run.astimezone(zone).strftime(form) for run in islice(trigger.runs(), count)]


@pytest.mark.parametrize("line", ["0 0 * * 0", "0 0 * * 7", "0 0 * * SUN", "@weekly", " 0\t0 * * 0,7 "])
def test_0_and_7_are_sunday(line):
    assert runs(line, 2) == ["Sun 08 00:00", "Sun 15 00:00"]


@pytest.mark.parametrize(
    ("line", "days"),
    [
        ("0 9 * * 5-7", "Fri06 Sat07 Sun08 Fri13"),
        ("0 9 * * fri-sun", "Fri06 Sat07 Sun08 Fri13"),
        ("0 9 * * 0-2", "Tue03 Sun08 Mon09 Tue10"),
        ("0 9 * * */3", "Wed04 Sat07 Sun08 Wed11"),
        ("0 9 4,5 * mon", "Wed04 Thu05 Mon09 Mon16"),  # either day will do
        ("0 9 */2 * mon", "Mon09 Mon23 Mon13 Mon27"),  # but both where one starts with *
        ("0 9 29 feb *", "Tue29 Sun29 Fri29 Wed29"),
    ],
)
def test_days_are_read_as_cron_reads_them(line, days):
    assert runs(line, 4, form="%a%d") == days.split()


@pytest.mark.parametrize(
    ("line", "start", "times"),
    [
        ("30 2 * * *", "03-28T12:00", "29.03:30+02 30.02:30+02"),
        ("30 2,3 * * *", "03-28T12:00", "29.03:30+02 30.02:30+02"),
        ("30 2 * * *", "10-24T12:00", "25.02:30+02 26.02:30+01"),
        ("30 * * * *", "03-29T00:00", "29.01:30+01 29.03:30+02 29.04:30+02"),
        ("30 * * * *", "10-25T00:00", "25.02:30+02 25.02:30+01 25.03:30+01"),
    ],
)
def test_a_change_of_the_clocks_neither_drops_nor_doubles_a_run(line, start, times):
    found = runs(line, len(times.split()), datetime.fromisoformat(f"2026-{start}Z"), form="%d.%H:%M%z")
    assert [run[:-2] for run in found] == times.split()


@settings(max_examples=60)
@given(
    st.sets(st.integers(0, 59), min_size=1, max_size=3),
    st.sets(st.integers(0, 23), min_size=1, max_size=6) | st.just(set(range(24))),
    st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"]),
    st.sampled_from(["03-28", "04-03", "09-05", "10-02", "10-24"]),
)
# These clocks skip only half an hour.
@example(minutes={0}, hours=set(range(24)), name="Australia/Lord_Howe", day="10-02")
@example(minutes={10, 35}, hours=set(range(24)), name="Australia/Lord_Howe", day="10-02")
def test_runs_are_those_that_a_walk_through_the_days_finds(minutes, hours, name, day):
    zone, start = ZoneInfo(name), datetime.fromisoformat(f"2026-{day}T00:00Z")
    walk = [start + timedelta(hours=h, minutes=m) for h in range(-24, 96) for m in range(60)]
    if len(hours) == 24:
        expected = {time for time in walk if time.astimezone(zone).minute in minutes}
    else:
        expected = {
            t.replace(tzinfo=zone).astimezone(UTC) for t in walk if t.hour in hours and t.minute in minutes
        }
    expected = sorted(time for time in expected if start <= time < start + timedelta(days=3))
    cron = parse_cron(f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *")
    assert list(islice(Trigger(Schedule(None, cron, zone), start, "").runs(), len(expected))) == expected


def test_jitter_spreads_the_runs_and_does_not_add_up():
    def delays(seed):
        found = islice(Trigger(Schedule(600, None, BERLIN, 600), MONDAY, seed).runs(), 500)
        return [(run - MONDAY).total_seconds() - 600 * number for number, run in enumerate(found)]

    assert 0 <= min(delays("a")) < 20 < 580 < max(delays("a")) < 600
    assert delays("a") != delays("b")


def test_missed_runs_are_not_made_up():
    trigger = Trigger(Schedule(60, None, BERLIN), MONDAY, "")
    woke = MONDAY + timedelta(days=3650, seconds=1)
    assert trigger.get_next_fire_time(MONDAY, woke) == woke + timedelta(seconds=59)


def test_a_reload_keeps_the_rhythm_and_a_clock_that_is_set_starts_it_anew(tmp_path, monkeypatch):
    hourly = f'{TARGET}every = "1h"\n'
    due = queue.Queue()
    running = scheduler.Scheduler(due.put)
    try:
        running.set_config(config(tmp_path, hourly))
        assert due.get(timeout=60) == "news"
        running.set_config(
            both := config(tmp_path, f"{hourly}seconds = 5\n{hourly.replace('news', 'sport')}")
        )
        assert (due.get(timeout=60), running.restart_if_clock_jumped(both), due.empty()) == ("sport", 0, True)
        set_back = scheduler._clock_offset_s() - 86_400
        monkeypatch.setattr(scheduler, "_clock_offset_s", lambda: set_back)
        assert running.restart_if_clock_jumped(both) == pytest.approx(-86_400, abs=30)
        assert {due.get(timeout=60), due.get(timeout=60)} == {"news", "sport"}
    finally:
        running.close()
