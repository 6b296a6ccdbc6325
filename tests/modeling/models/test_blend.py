import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from modeling.models.blend import Blend
from modeling.models.preparation import Prepare
from tests.rated import network_table


def test_gaps_and_text_are_filled_from_the_training_rows_alone():
    prepare = Prepare().fit(pd.DataFrame({"a": [1, 3, np.nan], "b": ["x", "y", "x"], "c": np.nan}))
    found = prepare.transform(pd.DataFrame({"a": [np.nan, 100], "b": ["z", None], "c": 0.0}))
    assert prepare.get_feature_names_out().tolist() == ["a", "c", "b=x", "b=y"]
    assert found * prepare.scale_ + prepare.mean_ == pytest.approx(np.array([[2, 0, 0, 0], [100, 0, 0, 0]]))


def test_the_blend_nears_the_noise_and_stays_within_the_labels():
    train, test = network_table(200), network_table(200, seed=1)
    train.loc[0, "access"] = "the only one"
    labels, true = train.pop("mos"), test.pop("mos")
    with threadpool_limits(1):
        model = Blend(effort=0.3, inner_folds=3).fit(train, labels)
        assert np.sqrt(np.mean((model.predict(test) - true) ** 2)) < 0.24  # the noise is 0.2
        assert model.predict(test.assign(avg_bitrate=1e12)).max() <= labels.max() + 1e-9
    assert (sum(model.weights_.values()), min(model.weights_.values()) >= 0) == (pytest.approx(1), True)
