from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling.benchmark.settings import BenchmarkSettings
from modeling.benchmark.splits import honest_splits, within_budget
from tests.rated import dataset, network_table, panel

DATA, SETTINGS = dataset(network_table()), BenchmarkSettings()


@settings(max_examples=30)
@given(st.integers(0, 1000), st.integers(3, 120), st.integers(3, 12))
def test_no_session_is_on_both_sides_and_time_runs_forward(seed, sessions, kinds):
    random = np.random.default_rng(seed)
    sizes = {"session": sessions, "content": kinds, "viewer": kinds, "time": 50}
    groups = {name: random.integers(0, size, 120) for name, size in sizes.items()}
    for split in honest_splits(replace(DATA, groups=groups), SETTINGS):
        for train, test in split.folds:
            for name in ("session", split.name):
                assert not set(groups[name][train]) & set(groups[name][test])
            assert split.name != "time" or groups["time"][train].max() < groups["time"][test].min()
        tested = np.concatenate([test for _, test in split.folds])
        assert len(set(tested)) == len(tested)


def test_where_all_viewers_rate_all_clips_a_fold_tests_new_viewers_on_new_clips():
    by_session, by_viewer = honest_splits(dataset(panel(viewers=10)), SETTINGS)
    assert [(len(train), len(test)) for train, test in by_session.folds] == [(480, 120)] * 5
    assert [(len(train), len(test)) for train, test in by_viewer.folds] == [(384, 24)] * 5


def test_few_groups_are_not_resampled_and_a_few_test_rows_make_no_split():
    table = network_table().assign(site=np.arange(120) % 3, content=np.minimum(np.arange(120) // 2, 2))
    (split,) = honest_splits(dataset(table, group="site"), SETTINGS)
    assert (len(set(split.clusters)), split.caveat) == (120, "the interval holds only for these 3")


def test_a_large_table_is_tested_on_no_more_rows_than_it_takes():
    ((train, test),) = within_budget([(np.arange(160_000), np.arange(40_000))] * 5, SETTINGS)
    assert (len(train), len(set(test))) == (160_000, 25_000)
