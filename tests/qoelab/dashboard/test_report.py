import re

import pytest
from typer.testing import CliRunner

import qoelab
from qoelab.cli import app
from tests.qoelab.dashboard.reading import text_of
from tests.stored import add, row


def test_a_report_is_one_file_with_its_incidents_causes_and_groups(fleet, tmp_path):
    file = tmp_path / "week.html"
    result = CliRunner().invoke(app, ["report", "--out", str(file), "--db", str(fleet)])
    assert (result.exit_code, "1 incident hit 10 sessions." in result.stderr) == (0, True)
    page = file.read_text()
    assert re.findall(r"<script|://|src=|href=\"(?!data:)|url\(|@import", page) == []
    text = text_of(page)
    assert all(words in text for words in ("Only target t9", "packet loss 10", "By isp, the worst first"))
    assert re.search(r"the worst and the best of 10 .*? verdict t9 ", text)


def test_a_period_is_set_against_the_equally_long_one_before(store, address, tmp_path):
    day = 24 * 60
    add(store, *(row(n - 720, mos=4.0) for n in range(0, day, 10)), row(-721, status="failed"))
    add(store, *(row(day - 720 + n, mos=4.0 if n % 20 else 3.4) for n in range(0, day, 10)))
    lead = qoelab.report(tmp_path / "r.html", address, since="2026-03-03", until="2026-03-03")
    assert lead.startswith(
        "50.0% of 144 sessions were good, which is worse than the 100.0% of the period before."
    )
    assert "MOS 3.70 3.65 to 3.75 4.00" in text_of((tmp_path / "r.html").read_text())
    assert qoelab.report(tmp_path / "r.html", address, force=True, target="other").startswith(
        "No valid session"
    )


@pytest.mark.parametrize(
    ("name", "filters", "cause"),
    [("old.html", {}, "exists"), ("no/r.html", {}, "folder"), ("r.html", {"since": "2999-01-01"}, "future")],
)
def test_a_mistake_is_named_and_no_file_is_touched(fleet, tmp_path, name, filters, cause):
    (tmp_path / "old.html").write_text("kept")
    with pytest.raises(qoelab.InputError, match=cause):
        qoelab.report(tmp_path / name, fleet, **filters)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["kept"]
