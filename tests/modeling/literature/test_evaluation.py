import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score

from modeling.literature.collection import add_records
from modeling.literature.tuning import baselines
from modeling.literature.tuning.instances import Instance, InstanceSplit
from modeling.literature.tuning.metrics import parse_answer, score_answers, tolerance
from tests.published import answer, endpoint, literature, points, record

ROWS = ((0, 4.4, "good"), (1, 3.9, "good"), (4, 1.5, "bad"), (2, 3, "fair"), (3, 2.2, "bad"))
RECORD = record(history_log=points(*ROWS))


def test_an_instance_has_the_papers_shape_and_not_its_answer():
    system, user, assistant = Instance(RECORD, 1, "qoe").document()["messages"]
    asked = json.loads(user["content"])
    assert [each["role"] for each in (system, user, assistant)] == ["system", "user", "assistant"]
    assert list(asked) == [
        "instruction",
        "task",
        "context",
        "scenario",
        "mapping",
        "evidence",
        "history_log",
        "query",
    ]
    assert (asked["task"], len(asked["history_log"])) == ("qos_to_qoe", 4)
    assert asked["query"] == {"time_s": None, "qos": [{"metric": "stall_count", "value": "1"}]}
    assert "3.9" not in user["content"]
    assert parse_answer(assistant["content"], "qoe") == {"mos": "3.9", "grade": "good"}
    assert Instance(RECORD, 1, "qos").answer() == '{"qos":[{"metric":"stall_count","value":"1"}]}'


@pytest.mark.parametrize("by", ["record", "instance"])
def test_the_split_keeps_records_apart_unless_it_is_the_papers(by):
    records = [RECORD.model_copy(update={"id": str(number)}) for number in range(18)]
    train, test = InstanceSplit(by).parts(records)
    assert (len(train), len(test), len({each.id for each in train + test})) == (160, 20, 180)
    assert {each.record.id for each in train}.isdisjoint(each.record.id for each in test) == (by == "record")
    assert [each.id for each in InstanceSplit(by).parts(records[::-1])[1]] == [each.id for each in test]


def test_the_scores_count_a_reply_that_does_not_parse_as_wrong():
    replies = [
        '{"qoe": [{"metric": "mos", "value": 4.1}, {"metric": "grade", "value": "Good"}]}',
        "It is about 3.9.",
        '{"qoe": [{"metric": "mos", "value": "3"}, {"metric": "grade", "value": "good"}]}',
        '{"qoe": [{"metric": "mos", "value": "nan"}, {"metric": "grade", "value": "fair"}]}',
        '{"qoe": [{"metric": "mos", "value": "2.2"}, {"metric": "mos", "value": "4"}]}',
    ]
    found = score_answers(
        [(Instance(RECORD, at, "qoe"), parse_answer(text, "qoe")) for at, text in enumerate(replies)]
    )
    f1 = f1_score(
        [row[2] for row in ROWS],
        ["good", "", "good", "fair", ""],
        labels=["good", "fair", "bad"],
        average="macro",
    )
    assert found["mape_pct"] == pytest.approx(100 * (0.3 / 4.4 + 4) / 5, abs=0.01)
    assert (found["answered_pct"], found["accuracy_at_delta_pct"], found["accuracy_pct"]) == (40, 20, 40)
    assert found["macro_f1_pct"] == pytest.approx(100 * f1, abs=0.01)
    zero = score_answers([(Instance(RECORD, 0, "qos"), {"stall_count": "1"})])
    assert (zero["mape_pct"], zero["accuracy_at_delta_pct"], zero["accuracy_pct"]) == (None, 100, None)


def test_tolerances_follow_the_unit():
    names = ("bitrate", "video_bitrate_mbps", "packet_loss_ratio", "packet_loss_rate", "rtt_s", "cpu_usage")
    assert [tolerance(name, 20) for name in names] == [2, 2, 0.01, 0.01, 0.01, None]


def test_the_baselines():
    forward, reverse = Instance(RECORD, 4, "qoe"), Instance(RECORD, 3, "qos")
    assert baselines.nearest_point(Instance(RECORD, 0, "qoe")) == {"mos": "3.9", "grade": "good"}
    assert baselines.equation(forward) == {"mos": "2.25", "grade": "bad"}
    assert baselines.equation(reverse) == {"stall_count": "2"}
    assert baselines.equation(Instance(record(history_log=points(*ROWS), symbols={}), 0, "qoe")) == {}
    x, y = np.array([row[:2] for row in ROWS[:4]]).T
    expected = Ridge().fit(x[:, None] / x.std(), y).predict([[3 / x.std()]])[0]
    assert float(baselines.regression(forward)["mos"]) == pytest.approx(expected, abs=1e-5)
    assert baselines.regression(forward)["grade"] == "bad"


def test_an_endpoint_is_judged_beside_the_baselines_on_the_instances_that_are_written():
    add_records("qoelab.db", [RECORD, RECORD.model_copy(update={"id": "two"})], replace=False)
    literature("instances", "out", "--origin", "measured")
    chats = [json.loads(line)["messages"] for line in Path("out/test.jsonl").read_text().splitlines()]
    right = {user["content"]: reply["content"] for _, user, reply in chats if "qos_to_qoe" in user["content"]}
    with endpoint(lambda request: right.get(request["messages"][1]["content"], "No idea.")) as (url, _):
        options = ("evaluate", "--endpoint", url, "--model", "m", "--cache", "cache", "--origin", "measured")
        found = answer(*options)
        assert "QoE to QoS, 5 instances" in literature(*options).stdout
    mape = {(row["model"], row["task"]): row["mape_pct"] for row in found["results"]}
    assert (mape["m", "qos_to_qoe"], mape["m", "qoe_to_qos"], len(mape)) == (0, 100, 8)
    assert "never observed" in literature("evaluate").stdout
