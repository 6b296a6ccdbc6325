from dataclasses import replace

import numpy as np
import pytest

from modeling.augmentation.copies import augment
from modeling.augmentation.profiles import read_profiles
from modeling.data.dataset import FIVE_POINT, HUNDRED
from modeling.data.load import load
from storage.errors import InputError
from tests.rated import waterloo
from tests.shared_data import shared_path


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return load(waterloo(tmp_path_factory.mktemp("rated")))


def test_the_factors_are_the_authors():
    factors = load(shared_path("data", "waterloo-sqoe3")).factors.iloc[0]
    wanted = {"rebuffering": 0.4033, "quality": 0.4896, "variance": 0.5035, "compression": 0.5468}
    assert factors.to_dict() == pytest.approx(wanted, abs=5e-5)


def test_each_profile_scores_by_its_formula(data):
    factors = data.factors.assign(rebuffering=0.4, quality=0.5, variance=1.2, compression=0.6)
    copies = augment(replace(data, factors=factors, mos=np.full(60, 50.0)), read_profiles(), seed=0, noise=0)
    assert copies[copies["row"] == 0].set_index("profile")["mos"].to_dict() == pytest.approx(
        {
            "casual_viewer": 48.25,
            "quality_enthusiast": 38.4,
            "mobile_user": 42,
            "gamer_sports": 33,
            "elderly_user": 46.4,
            "professional_critical": 27.35,
        }
    )
    assert (len(copies), copies["synthetic"].all()) == (360, True)


def test_noise_and_clipping_are_alike_on_either_scale(data):
    data = replace(data, mos=np.r_[100, 0, data.mos[2:]])
    on_five = replace(data, mos=HUNDRED.converted(data.mos, FIVE_POINT), scale=FIVE_POINT)
    hundred, five = (augment(one, read_profiles(), seed=3)["mos"].to_numpy() for one in (data, on_five))
    assert five == pytest.approx(1 + hundred / 25)
    assert (five.min(), five.max()) == (1, 5)
    assert np.std(hundred - augment(data, read_profiles(), seed=3, noise=0)["mos"]) == pytest.approx(
        2, abs=0.25
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[fan]\nrebufering = -0.2", "fan.rebufering"),
        ("[fan]\nquality = nan", "fan.quality"),
        ("[fan]\nquality = 0,2", "line 2"),
        ("", "1 to 20 tables"),
    ],
)
def test_a_wrong_profile_is_named(tmp_path, text, cause):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_profiles(tmp_path / "p.toml")
