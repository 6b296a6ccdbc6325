import json

from typer.testing import CliRunner

from qoelab.cli import app
from tests.collector.har_import.builders import MASTER, entry, hls_entries, write_har


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


def test_a_har_lists_its_segments_and_stores_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = write_har(
        tmp_path, [*hls_entries(), entry("low/init.mp4", 1, size=700), entry("low/s0.m4s?token=SECRET", 1)]
    )
    report = json.loads(inspect(file, "--json").stdout)
    (download,) = report["downloads"]
    assert report["entries"] == 6
    assert download["url"].startswith("https://cdn.test/film/low/s0.m4s?token=REDACTED-")
    expected = {"role": "content", "height": 360, "duration_s": 4, "bytes": 250_000, "complete": True}
    assert expected.items() <= download.items()
    assert "360p" in inspect(file).stdout
    assert list(tmp_path.iterdir()) == [file]


def test_a_manifest_s_text_stays_text(tmp_path):
    (tmp_path / "m").write_text(MASTER.replace("low/", "\x1b[2J[red]/"))
    printed = inspect(tmp_path / "m").stdout
    assert "1280x720" in printed
    assert "\x1b" not in printed


def test_bad_files_get_one_line(tmp_path):
    (tmp_path / "page.har").write_text("<html>Sign in</html>")
    for file, cause in {
        tmp_path / "page.har": "HTML",
        tmp_path / "absent": "No such file",
        tmp_path: "directory",
    }.items():
        result = inspect(file, "--json")
        assert (result.exit_code, result.stdout) == (2, "")
        assert cause in result.stderr
