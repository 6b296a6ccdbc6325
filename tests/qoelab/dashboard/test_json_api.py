import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from qoelab.cli import app
from qoelab.dashboard import prometheus
from storage.fleet.alerts import fire
from storage.fleet.heartbeats import write_heartbeat
from tests.fleet import alert, heartbeat
from tests.stored import add, measured, row


def test_pages_give_each_session_once_though_times_tie_and_more_arrive(client, store):
    stored = add(store, *(row(minute // 4, target="ab"[minute % 2]) for minute in range(22)))
    seen, cursor = [], ""
    while cursor is not None:
        page = client.get("/api/sessions", params={"limit": 3, "target": "a", "cursor": cursor}).json()
        seen, cursor = seen + page["sessions"], page["next"]
        add(store, row(99, target="a"))
    assert sorted(each["id"] for each in seen) == sorted(each.id for each in stored[::2])
    assert "pings" not in seen[0]


def test_it_gives_what_the_commands_give(client, store, address):
    def printed(*arguments):
        return json.loads(CliRunner().invoke(app, [*arguments, "--db", address]).stdout)

    session, recording = measured()
    store.save(session, recording)
    path = f"/api/sessions/{session.id[:8]}"
    assert client.get(path).json().items() < printed("show", session.id, "--json").items()
    for kind in ("har", "p1203"):
        assert client.get(f"{path}/{kind}").json() == printed("show", session.id, f"--{kind}")
    assert client.get("/api/summary?by=tag:site").json() == printed("summary", "--by", "tag:site", "--json")
    assert "/api/sessions/{session_id}/har" in client.get("/openapi.json").json()["paths"]


def test_a_mistake_is_named(client, store):
    [failed] = add(store, row(status="failed"))
    for path, status, cause in (
        ("sessions?since=soon", 400, "not a time"),
        ("sessions?targt=news", 400, "targt: there is no such filter"),
        ("sessions?limit=1001", 400, "limit"),
        ("sessions?cursor=99999999999999999999_a", 400, "cursor"),
        ("sessions?min_mos=nan", 400, "between 1 and 5"),
        ("summary?by=colour", 400, "grouped by"),
        ("sessions/zz", 404, "no session"),
        (f"sessions/{failed.id}/har", 404, "no recording"),
        (f"sessions/{failed.id}/p1203", 404, "no score"),
    ):
        reply = client.get(f"/api/{path}")
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), path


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
    promtool = shutil.which("promtool", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    checked = subprocess.run([promtool, "check", "metrics"], input=text, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    found = {family.name: family.samples for family in text_string_to_metric_families(text)}
    values = {name.removeprefix("qoelab_"): [each.value for each in found[name]] for name in found}
    assert (values["mos"], values["failure_ratio"]) == ([3.5], pytest.approx([1 / 3, 1, 1]))
    assert values["omitted_groups"] == values["probe_up"] == values["open_alerts"] == [1]
    assert max(len(each.labels["target"]) for each in found["qoelab_recent_sessions"]) == 80
