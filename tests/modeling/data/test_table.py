from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from modeling.data.dataset import FIVE_POINT, HUNDRED, Scale
from modeling.data.load import load
from modeling.data.table import DatasetOptions
from storage.errors import InputError
from tests.rated import dataset, network_table, panel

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
        "meanscore": mos + spread,
        "audiomos": mos + spread,
        "clientid": random.integers(0, 90, 120),
        "msisdn": random.integers(10**10, 10**11, 120),
        "starttime": random.uniform(1.7e9, 1.8e9, 120),
        "mistyped": (mos * 20).mask(table.index == 3, 0),
        "of_the_unrounded": (mos + spread / 100).round(),
        "sound_quality": (mos + spread).round().clip(1, 5),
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


def test_raters_columns_and_the_targets_own_are_left_out_under_any_name():
    table = network_table().rename(columns={"mos": "grade"})
    votes = (
        (table[["grade"]].to_numpy() + np.random.default_rng(1).normal(0, 0.7, (120, 3))).round().clip(1, 5)
    )
    table = table.assign(
        grade=votes.mean(axis=1), grade_std=votes.std(axis=1), operating_mode=table["jitter"] > 9
    )
    data = dataset(table.assign(**dict(zip(("a", "b", "c"), votes.T, strict=True))), target="grade")
    assert list(data.features) == [*FEATURES, "operating_mode"]
    assert data.notes == ("Left out, as they give the label away: a, b, c.",)


@pytest.mark.parametrize("key", [None, "clip_id", "sessionid", "video_id", "what_was_shown"])
def test_the_ratings_of_one_clip_are_one_session(key):
    random, clips = np.random.default_rng(0), np.arange(40).repeat(3)
    table = network_table(40).iloc[clips].reset_index(drop=True)
    users = random.integers(0, 12, 120)
    table = table.assign(userid=users, age=20 + users * 3, mos=random.integers(1, 6, 120), id=range(120))
    if key:
        table = table.assign(answered_in_s=random.random(120), **{key: [f"clip {clip}" for clip in clips]})
    data = dataset(table)
    assert (data.groups["session"].tolist(), data.groups["viewer"].max()) == (clips.tolist(), 11)


def test_a_grid_of_few_conditions_joins_no_rows():
    rows = np.arange(120)
    table = pd.DataFrame({"kbps": rows % 3 * 900, "stalls": rows % 2, "user_id": rows // 6})
    assert (
        dataset(table.assign(mos=np.random.default_rng(0).integers(1, 6, 120)), group="user_id").sessions
        == 20
    )


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_long_ids_iso_times_and_decimals_keep_their_meaning(tmp_path, suffix):
    table = network_table().assign(
        session_id=np.arange(120) + 10**18,
        started_at=[f"2026-01-01T{n // 60:02}:{n % 60:02}:00Z" for n in range(120)],
        jitter=lambda rows: [Decimal(str(value)) for value in rows["jitter"]],
    )
    getattr(table, f"to_{suffix}")(tmp_path / f"t.{suffix}", index=False)
    data = load(tmp_path / f"t.{suffix}")
    assert (data.sessions, data.groups["time"].max()) == (120, 120)
    pd.testing.assert_frame_equal(data.features, dataset(network_table()).features)


def test_a_stated_group_and_target_are_found_in_any_letter_case(tmp_path):
    table = network_table().rename(columns={"mos": "Grade Given"}).assign(Site=np.arange(120) % 6)
    table.to_csv(tmp_path / "t.csv", index=False)
    data = load(tmp_path / "t.csv", DatasetOptions("grade given", "SITE"))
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
        (lambda t: t.rename(columns={"mos": "y"}), {}, "choose one with `target=`"),
        (lambda t: t, {"target": "moss"}, "is it mos"),
        (lambda t: t, {"target": "access"}, "must be numbers"),
        (lambda t: t, {"group": "access"}, "makes 2 groups"),
        (
            lambda t: t.assign(mos=t["mos"].mask(t.index == 3, 35)),
            {},
            "row 5: a mos of 35 is not from 1 to 5",
        ),
        (lambda t: t.assign(mos=3), {}, "nothing to learn"),
        (lambda t: t.head(20), {}, "20 rows with a label"),
        (lambda t: t.assign(session=t.index % 4), {}, "by session, the rows of t.csv are only 4 sessions"),
        (lambda t: t.assign(mos=t["mos"] * 5), {}, "give its `scale=`"),
        (lambda t: t.assign(jitter=t["jitter"].mask(t.index == 3, 1.8e19)), {}, "row 5: 1.8e.19 in jitter"),
        (lambda t: panel(), {"group": "viewer"}, "share their sessions"),
        (lambda t: t[["mos"]].assign(id=range(120)), {}, "no column that can be a feature"),
    ],
)
def test_a_table_that_cannot_be_learned_from_says_why(tmp_path, change, choices, cause):
    change(network_table()).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "t.csv", DatasetOptions(**choices))
