import numpy as np
import pytest

from modeling.models.intervals import group_folds


@pytest.mark.parametrize(("group_count", "fold_count"), [(3, 3), (40, 5)])
def test_each_row_is_tested_once_and_no_group_is_on_both_sides(group_count, fold_count):
    groups = np.arange(120) % group_count
    splits = group_folds(groups, seed=2**32)
    assert len(splits) == fold_count
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(120))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)
