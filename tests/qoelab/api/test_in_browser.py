"""Runs `qoelab.measure`, and every example in docs/python.md, with the real browser on a loopback site."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import qoelab
from benchmarks.testbed.site import site
from storage.store import Store

PAGE = Path(__file__).parents[3] / "docs/python.md"
NUMBER = re.compile(r"\d+(?:\.\d+)?")


@pytest.fixture
def origin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with site() as running:
        yield running.url


def numbers(text):
    return [float(number) for number in NUMBER.findall(text)]


@pytest.mark.alone
def test_every_example_prints_what_the_page_shows(origin, capsys):
    text = PAGE.read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```\s*```text\n(.*?)```", text, re.DOTALL)
    assert len(examples) == text.count("```python")
    assert [name for name in qoelab.__all__ if not re.search(rf"[`.]{name}\b", text)] == []
    variables = {}
    for code, shown in examples:
        exec(code.replace("http://127.0.0.1:8000", origin), variables)
        printed = capsys.readouterr().out
        # A score depends a little on the machine that played the video, and on the libraries that learned.
        assert NUMBER.sub("0", printed) == NUMBER.sub("0", shown), printed
        assert numbers(printed) == pytest.approx(numbers(shown), rel=0.1, abs=0.1), printed


def test_two_threads_measure_in_silence_and_a_failure_is_a_session(origin, capfd):
    reports = []
    options = {"seconds": 2, "display": "640x360"}
    with ThreadPoolExecutor() as pool:
        playing = pool.submit(
            qoelab.measure, f"{origin}/clip.mp4", db="a.db", on_progress=reports.append, **options
        )
        failing = pool.submit(qoelab.measure, f"{origin}/none.mp4", db=Path("b.db"), **options)
    played, failed = playing.result(), failing.result()
    assert isinstance(played, qoelab.Session)
    assert played.played_s > 1
    assert max(report.watched_s or 0 for report in reports) > 1
    assert (failed.status, failed.mos, "404" in failed.failure_reason) == ("failed", None, True)
    for name, session in (("a.db", played), ("b.db", failed)):
        with Store(name) as store:
            assert store.ids() == [session.id]
    assert capfd.readouterr() == ("", "")
