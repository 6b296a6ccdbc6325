from datetime import date

from collector.daemon.budget import Budget, downloaded_bytes
from collector.daemon.schedule.preview import preview_schedule
from collector.daemon.state_dir import state_folder_for
from tests.fleet import TARGET, config
from tests.viewing import exchange, har, recording

TODAY, TOMORROW = date(2026, 3, 2), date(2026, 3, 3)


def sessions_allowed(budget, day, size, limit):
    count = 0
    while budget.allows("news", day, limit):
        budget.settle("news", day, budget.charge("news", day), size)
        count += 1
    return count


def test_no_session_starts_that_would_pass_it_and_each_day_starts_afresh(tmp_path):
    assert sessions_allowed(Budget(tmp_path), TODAY, 30, 100) == 3
    restarted = Budget(tmp_path)
    assert (restarted.used(TODAY), sessions_allowed(restarted, TODAY, 30, 100)) == (90, 0)
    assert sessions_allowed(restarted, TOMORROW, 30, 100) == 3


def test_one_outlier_does_not_bar_a_target_for_good(tmp_path):
    budget = Budget(tmp_path)
    budget.settle("news", TODAY, 0, 500)
    assert [sessions_allowed(budget, day, 30, 100) for day in (TOMORROW, date(2026, 3, 4))] == [0, 3]


def test_a_session_that_never_reports_still_counts(tmp_path):
    Budget(tmp_path).settle("news", TODAY, 0, 40)
    Budget(tmp_path).charge("news", TODAY)
    assert not Budget(tmp_path).allows("news", TODAY, 100)


def test_scripts_count_as_well_as_media():
    log = har(
        exchange("https://a.example/1.m4s", 0, 1, 5000),
        exchange("https://a.example/a.js", 0, 1, 700, "text/javascript"),
    )
    assert downloaded_bytes(recording(har=log)) == 5700 + 2 * 200  # and the headers


def test_check_warns_of_a_budget_that_ends_before_the_day(tmp_path):
    loaded = config(tmp_path, f'daily_budget = "1 GB"\n{TARGET}every = "10m"')
    (home := state_folder_for(loaded.probe.name, str(tmp_path / "q.db"))).mkdir(parents=True)
    Budget(home).settle("news", TODAY, 0, 10_000_000)
    [warning] = preview_schedule(loaded, str(tmp_path / "q.db")).warnings
    assert "need 1.44 GB a day" in warning
