import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from qoelab.dashboard import prometheus
from storage.fleet.alerts import fire
from storage.fleet.heartbeats import write_heartbeat
from storage.query.good import GoodThresholds
from storage.store import Store
from tests.fleet import alert, heartbeat
from tests.stored import add, row

PROMTOOL = shutil.which("promtool", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
GRAFANA = Path(__file__).parents[3] / "deploy/grafana-dashboard.json"


def test_metrics_pass_promtool_and_stay_bounded(client, store, monkeypatch):
    monkeypatch.setattr(prometheus, "MAX_GROUPS", 3)
    now, odd = {"since": datetime.now(UTC), "startup_delay_s": 1.0}, 'a"\\\n}' + "x" * 500
    add(
        store, row(**now, mos=4.0), row(**now, mos=3.0), row(**now, status="failed"), row(-61, **now, mos=1.0)
    )
    add(store, *(row(**now, target=odd + end, status="failed") for end in "1122"), row(**now, target="rare"))
    write_heartbeat(store, heartbeat())
    fire(store, alert())
    text = client.get("/metrics").text
    checked = subprocess.run([PROMTOOL, "check", "metrics"], input=text, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    found = {family.name: family.samples for family in text_string_to_metric_families(text)}
    values = {name.removeprefix("qoelab_"): [each.value for each in found[name]] for name in found}
    assert (values["mos"], values["failure_ratio"]) == ([3.5], pytest.approx([1 / 3, 1, 1]))
    assert values["omitted_groups"] == values["probe_up"] == values["open_alerts"] == [1]
    assert max(len(each.labels["target"]) for each in found["qoelab_recent_sessions"]) == 80


def test_each_query_of_the_grafana_dashboard_runs_on_our_metrics(visit, tmp_path):
    """Prometheus's own engine evaluates them, so a wrong name or label gives no series and fails."""
    now = datetime.now(UTC)
    playback = {"startup_delay_s": 1.0, "watched_s": 9.0, "played_s": 9.0, "stall_duration_s": 0.0}
    playback |= {"video_bitrate_kbps": 800.0, "live_latency_s": 6.0, "error_count": 0, "since": now}
    with Store(tmp_path / "q.db", create=True) as store:
        add(store, *(row(mos=4.0, extended_mos=score, **playback) for score in (3.6, 4.2, 4.2)))
        add(store, row(since=now, probe="p2", status="failed", cause="service", error_count=4))
        write_heartbeat(store, heartbeat())
        fire(store, alert())
    thresholds = GoodThresholds(mos=4, score="extended_mos")
    text = visit(tmp_path / "q.db", thresholds=thresholds).get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    assert set(re.findall(r"\bqoelab_\w+", GRAFANA.read_text())) <= {sample.name for sample in samples}

    expected = {"Good sessions": 0.5, "Video bitrate": 800_000, "Errors a session": 1, "Live latency": 6}
    checks = []
    for panel in json.loads(GRAFANA.read_text())["panels"]:
        [query] = (re.sub(r"\$(target|probe)", ".*", target["expr"]) for target in panel["targets"])
        check, value = f"count(({query}) >= 0) > bool 0", 1
        if panel["title"] in expected:
            check, value = f"round(sum({query}), 0.5)", expected.pop(panel["title"])
        checks.append({"expr": check, "eval_time": "0s", "exp_samples": [{"labels": "{}", "value": value}]})
    series = [
        {"series": name + "{" + ",".join(f'{k}="{v}"' for k, v in labels.items()) + "}", "values": str(value)}
        for name, labels, value, *_ in samples
    ]
    suite = {"tests": [{"interval": "1m", "input_series": series, "promql_expr_test": checks}]}
    (tmp_path / "suite.yml").write_text(json.dumps(suite))
    done = subprocess.run([PROMTOOL, "test", "rules", tmp_path / "suite.yml"], capture_output=True, text=True)
    assert (done.returncode, expected) == (0, {}), done.stdout + done.stderr
