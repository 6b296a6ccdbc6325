import numpy as np
import pandas as pd
import pytest

from modeling.data.dataset import FIVE_POINT, HUNDRED, Scale
from modeling.data.load import load
from modeling.data.table import Choices
from storage.errors import RequestError
from tests.rated import dataset, network_table

FEATURES = ["avg_bitrate", "delay_qos", "jitter", "packet_loss", "access"]


def test_nothing_that_gives_the_label_away_is_a_feature():
    table, random = network_table(), np.random.default_rng(1)
    mos, spread = table["mos"], random.normal(0, 0.3, 120)
    leaks = {
        "session_id": random.permutation(120) * 7,
        "counter": np.arange(120) + 5,
        "lab_kbps": table["avg_bitrate"] * 1.1,
        "mos_std": abs(spread),
        "qof_audio": mos + spread,
        "o46": mos + spread,
        "percent": (mos - 1) * 25,
        "stars": mos.round(),
        "verdict": np.where(mos > 3, "good", "bad"),
        "part_1": mos + spread,
        "part_2": mos - spread,
        "rater_7": (mos + spread).round(),
    }
    data = dataset(table.assign(**leaks))
    assert (list(data.features), set(data.left_out)) == (FEATURES, set(leaks))


def test_copies_of_a_session_are_found_with_no_id():
    table = network_table()
    copies = [
        table.assign(profile=name, mos=(table["mos"] * gain).clip(1, 5))
        for name, gain in (("a", 1), ("b", 0.9))
    ]
    data = dataset(pd.concat(copies, ignore_index=True))
    assert (data.groups["session"].tolist(), "profile" in data.features) == ([*range(120)] * 2, True)


def test_a_stated_group_and_target_are_found_in_any_letter_case(tmp_path):
    table = network_table().rename(columns={"mos": "Grade Given"}).assign(Site=np.arange(120) % 6)
    table.to_csv(tmp_path / "t.csv", index=False)
    data = load(tmp_path / "t.csv", Choices("grade given", "SITE"))
    assert (data.sessions, list(data.features)) == (6, FEATURES)


def test_the_format_does_not_change_the_digest_but_a_value_does(tmp_path):
    table = network_table()
    table.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    table.to_excel(tmp_path / "t.xlsx", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    assert {load(file).digest() for file in tmp_path.iterdir()} == {dataset(table).digest()}
    assert dataset(table.assign(jitter=table["jitter"] + 1)).digest() != dataset(table).digest()


def test_the_scale_is_found_or_stated_and_halves_round_up():
    table = network_table()
    assert (dataset(table).scale, dataset(table.assign(mos=table["mos"] * 20)).scale) == (FIVE_POINT, HUNDRED)
    assert dataset(table.assign(mos=table["mos"] * 2), scale=Scale(0, 10)).scale == Scale(0, 10)
    assert FIVE_POINT.classes(np.array([1, 1.49, 1.5, 2.5, 4.5, 5.2])).tolist() == [1, 1, 2, 3, 5, 5]


@pytest.mark.parametrize(
    ("change", "choices", "cause"),
    [
        (lambda t: t.rename(columns={"mos": "y"}), {}, "choose one with --target"),
        (lambda t: t, {"target": "moss"}, "is it mos"),
        (lambda t: t, {"target": "access"}, "must be numbers"),
        (lambda t: t, {"group": "access"}, "makes 2 groups"),
        (
            lambda t: t.assign(mos=t["mos"].mask(t.index == 3, 35)),
            {},
            "row 5: a mos of 35 is not from 1 to 5",
        ),
        (lambda t: t.assign(mos=3), {}, "nothing to learn"),
        (lambda t: t.head(20), {}, "20 distinct sessions"),
        (lambda t: t[["mos"]].assign(id=range(120)), {}, "no column that can be a feature"),
    ],
)
def test_a_table_that_cannot_be_learned_from_says_why(tmp_path, change, choices, cause):
    change(network_table()).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(RequestError, match=cause):
        load(tmp_path / "t.csv", Choices(**choices))
