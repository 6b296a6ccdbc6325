import json

import pytest

from collector.har_import.errors import HarError
from collector.har_import.har import stream
from collector.har_import.har.reader import read_log
from collector.har_import.har.writer import to_recorded_har
from tests.collector.har_import.builders import entry, hls_entries, recording_of, steady, write_har
from tests.shared_data import shared_path


def test_every_exporter_is_read_and_written_in_normal_form():
    files = sorted(shared_path("har").glob("*/*.har"))
    assert len(files) >= 21
    for file in files:
        log = read_log(file)
        assert log.entry_count == len(json.loads(file.read_bytes())["log"]["entries"]), file
        for each in to_recorded_har(log, log.started_at)["log"]["entries"] if log.entries else ():
            phases = [ms for name, ms in each["timings"].items() if name != "ssl" and ms > 0]
            assert each["time"] == pytest.approx(sum(phases), abs=0.01)
            assert "text" not in each["response"]["content"]


@pytest.mark.parametrize(
    ("response", "size"),
    [
        ({"size": 900, "bodySize": 400}, 900),
        ({"size": 0, "bodySize": 400}, 400),
        ({"size": -1, "_transferSize": 500, "headersSize": 100}, 400),
        ({"size": 0, "_transferSize": 500, "got": {"Content-Length": "420"}}, 420),
        ({"size": -1, "_transferSize": -1}, None),
    ],
)
def test_the_first_size_that_is_known_counts(tmp_path, response, size):
    assert read_log(write_har(tmp_path, [entry("a.ts", 0, **response)])).entries[0].size == size


def test_a_log_saved_again_keeps_its_id(tmp_path):
    file = write_har(tmp_path, steady())
    first = read_log(file).id
    file.write_text(json.dumps(json.loads(file.read_text()), indent=2, sort_keys=True) + "\r\n", "utf-8-sig")
    assert read_log(file).id == first
    assert read_log(write_har(tmp_path, steady(4))).id != first


def test_a_logs_id_says_nothing_of_the_password_in_its_streams_address(tmp_path):
    def id_with(password):
        stream = f"https://tv.test/live/max/{password}"
        entries = [entry(f"{stream}/815.m3u8", 0), entry(f"{stream}/s1.ts", 1)]
        return read_log(write_har(tmp_path, entries)).id

    assert id_with("Gr33nTea") == id_with("Bl4ckTea")


def test_a_stray_byte_in_a_body_does_no_harm(tmp_path):
    file = write_har(tmp_path, [entry("a.js", 0, body="STRAY")])
    file.write_bytes(file.read_bytes().replace(b"STRAY", b"caf\xe9"))
    assert read_log(file).entry_count == 2


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_a_log_in_utf_16_is_refused_with_the_remedy(tmp_path, encoding):
    file = write_har(tmp_path, steady())
    file.write_text(file.read_text(), encoding)
    with pytest.raises(HarError, match="save it as UTF-8"):
        read_log(file)


def test_half_a_surrogate_pair_in_a_body_does_no_harm(tmp_path):
    assert read_log(write_har(tmp_path, [entry("a.js", 0, body="\udc00 \ud800 \U0001f600")])).entry_count == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("<!DOCTYPE html><html><h1>403</h1></html>", "HTML page"),
        ('{"log": {"entries": [{"a": "b', "cut short"),
        ('{"log": {"entries": [{}', "cut short"),
        ('{"log": {"entries": [nonsense]}}', "malformed"),
        ('{"log": {"entries": []}} {}', "malformed"),
        ('{"log": {"entries": 3}}', "not a HAR"),
        ('{"log": {"entries": [{"time": "long"}]}}', r"log\.entries\.0\.time"),
        ('{"log": {"entries": [{"startedDateTime": "2024-01-01T10:00:00"}]}}', "timezone"),
        ('{"a": ' + "[" * 600 + "]" * 600 + "}", "nested deeper"),
    ],
    ids=range(10),
)
def test_what_is_no_har_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "bad.har").write_text(text)
    with pytest.raises(HarError, match=cause):
        read_log(tmp_path / "bad.har")


def test_the_limits_of_size_and_count(tmp_path, monkeypatch):
    file = write_har(tmp_path, steady())
    monkeypatch.setattr(stream, "MAX_ENTRIES", 5)
    with pytest.raises(HarError, match="limit of 5 entries"):
        read_log(file)
    with file.open("ab") as opened:
        opened.truncate(stream.MAX_BYTES + 1)
    with pytest.raises(HarError, match="limit is 1,000 MB"):
        read_log(file)


def test_no_secret_is_recorded(tmp_path):
    page = entry(
        "https://me:SECRET@site.test/watch?token=SECRET",
        0,
        body="<html>SECRET",
        mime="text/html",
        sent={"Cookie": "a=SECRET", "Authorization": "Bearer SECRET"},
        got={"Set-Cookie": "a=SECRET"},
    )
    signed = entry("low/s0.m4s?sig=SECRET", 1)
    failed = entry("low/s1.m4s?sig=SECRET", 2, status=0, _error="lost https://cdn.test/x?sig=SECRET")
    recording = recording_of(write_har(tmp_path, [page, *hls_entries(), signed, failed]))
    assert [request.place.matched_by for request in recording.imported.requests] == ["manifest"] * 2
    assert "SECRET" not in repr(recording)
