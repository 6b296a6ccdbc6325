import json

import pytest
from typer.testing import CliRunner

from collector.imported.session import derive_imported
from qoelab.cli import app
from scoring.p1203 import load_model
from storage.store import Store
from tests.collector.imported.builders import (
    MASTER,
    entry,
    hls_entries,
    playlist,
    steady,
    write_har,
    write_manifests,
)


@pytest.fixture
def run(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, ["import", "--db", str(tmp_path / "q.db"), *map(str, arguments)])

    return run


def test_importing_again_adds_knowledge_and_loses_none(run, tmp_path):
    file = write_har(tmp_path, hls_entries(bodies=False) + steady())
    master, low = write_manifests(tmp_path, {"master.m3u8": MASTER, "low/index.m3u8": playlist()})
    more = (
        "--manifest",
        master,
        "--manifest",
        low,
        "--device",
        "mobile",
        "--target",
        "film",
        "--seconds",
        10,
    )
    bare, told, again = (json.loads(run(file, "--json", *options).stdout) for options in ((), more, ()))
    assert [each.pop("change") for each in (bare, told, again)] == ["stored", "updated", "unchanged"]
    assert bare["mos"] is None
    assert (told["played_s"], told["device"], told["target"]) == (10, "mobile", "film")
    assert told["mos"] is not None
    assert again == told
    with Store(tmp_path / "q.db") as store:
        assert store.count() == 1
        assert derive_imported(store.recording(told["id"]), load_model()) == store.session(told["id"])


def test_a_log_without_video_makes_no_session_and_no_store(run, tmp_path):
    result = run(
        write_har(
            tmp_path,
            [entry("ding.mp3", 0, mime="audio/mpeg"), entry("font", 0, mime="application/octet-stream")],
        )
    )
    assert result.exit_code == 2
    assert "nothing is stored" in result.stderr
    assert not (tmp_path / "q.db").exists()


def test_a_bad_file_does_not_stop_the_others(run, tmp_path):
    result = run(tmp_path / "absent.har", write_har(tmp_path, hls_entries() + steady()))
    assert result.exit_code == 2
    assert "absent.har" in result.stderr
    assert "0 (estimate)" in result.stdout


@pytest.mark.parametrize(
    "option",
    [("--fps", "nan"), ("--aspect", "wide"), ("--codec", "x"), ("--display", "big"), ("--device", "tv")],
)
def test_bad_options_are_named(run, tmp_path, option):
    result = run(write_har(tmp_path, steady()), *option)
    assert result.exit_code == 2
    assert option[0][2:] in result.stderr
