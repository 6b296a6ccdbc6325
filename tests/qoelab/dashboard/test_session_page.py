from dataclasses import replace
from pathlib import Path

import pytest

from collector.derive.session import derive_session
from collector.derive.time_series import time_series_of
from storage.codec import unpack
from storage.store import Store
from tests.qoelab.dashboard.reading import follow, text_of, total_of
from tests.stored import add, measured, row
from tests.viewing import MODEL

RECORDED = Path(__file__).parents[2] / "collector/faults/recorded"


def test_a_session_has_the_same_times_with_and_without_its_recording():
    session, recording = measured()
    whole, bare = time_series_of(session, recording), time_series_of(session, None)
    assert [*bare.seconds_s, bare.end_s] == pytest.approx([*whole.seconds_s, whole.end_s], abs=0.1)
    assert whole.seconds_s[6] - whole.seconds_s[4] == pytest.approx(2 + session.stall_duration_s, abs=0.1)
    assert ([each.bytes for each in whole.downloads], bool(whole.buffer), bare.buffer) == (
        [5_000_000],
        True,
        [],
    )


def test_a_stalled_session_lists_its_stall_its_failing_request_and_its_host(visit, tmp_path):
    recording = unpack((RECORDED / "hlsjs-503.recording.json.gz").read_bytes())
    session = derive_session(recording, MODEL)
    with Store(tmp_path / "q.db", create=True) as store:
        store.save(session, recording)
    client = visit(tmp_path / "q.db")
    page = follow(client, client.get("/?timezone=Asia/Kolkata"), f"/sessions/{session.id}")
    text, [stall] = text_of(page), session.stalls
    [url] = {
        each["request"]["url"]
        for each in recording.har["log"]["entries"]
        if each["response"]["status"] == 503
    }
    assert f"returned HTTP 503 (2 times) {url}" in text
    assert f"20:03:03 {stall.position_s:.1f} s {stall.duration_s:.2f} s 127.0.0.1 The service: " in text
    assert all(words in text for words in (stall.cause_evidence, "first media", "Downloads by host"))
    assert total_of(follow(client, page, "host=127.0.0.1")) == 1


def test_every_kind_of_session_has_a_page(visit, tmp_path):
    session, recording = measured()
    modern = [replace(segment, codec="av1") for segment in session.segments]
    wanted = {
        f"MOS {session.mos:.2f} Extended MOS": replace(session, id="a" * 32),
        "has no recording": replace(session, id="b" * 32, mos_model="trees that are not here"),
        f"Extended MOS {session.extended_mos:.2f} MOS": replace(session, id="c" * 32, segments=modern),
        "not made for this video. The codec is not": replace(session, id="d" * 32, segments=modern),
        "HTTP 503. It was stored without its causes": row(status="failed", failure_reason="HTTP 503"),
        "No CPU. The probe was at fault": row(status="invalid", failure_reason="no CPU"),
        "does not count as good": row(mos=4.2, startup_delay_s=2.5),
        "Nothing much went wrong": row(mos=4.2),
        "but the codec is unknown": row(unknown={"mos": "the codec is unknown"}),
    }
    with Store(tmp_path / "q.db", create=True) as store:
        store.save(session, recording)
        add(store, *wanted.values())
    client = visit(tmp_path / "q.db")
    for words, stored in (wanted | {"MOS lost": session}).items():
        assert words in text_of(client.get(f"/sessions/{stored.id}?good_startup_s=2"))
    assert {client.get(path).status_code for path in ("/", "/sessions", "/compare", "/report")} == {200}
    assert client.get("/sessions/zz").status_code == 404
