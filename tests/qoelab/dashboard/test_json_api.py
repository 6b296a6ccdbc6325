import json

from typer.testing import CliRunner

from qoelab.cli import app
from qoelab.dashboard.filter_form import FILTER_LABELS
from qoelab.dashboard.queries import FilterQuery
from storage.query.filters import Filters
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


def test_it_takes_every_filter_and_gives_the_incidents_of_the_command(visit, fleet):
    assert FilterQuery.model_fields.keys() == Filters.__annotations__.keys() == FILTER_LABELS.keys()
    client = visit(fleet)
    [incident] = client.get("/api/incidents").json()
    assert [incident] == json.loads(
        CliRunner().invoke(app, ["incidents", "--json", "--db", str(fleet)]).stdout
    )
    for filters in (
        incident["filters"],
        {"cause": "loss"},
        {"stalled": True, "host": "cdn"},
        {"good": False},
    ):
        assert len(client.get("/api/sessions", params=filters).json()["sessions"]) == 10
    assert client.get("/api/incidents?tag=isp=A").json() == []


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
