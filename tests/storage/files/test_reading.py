import gzip
import io

import pytest

from collector.har_import.options import load_manifests
from collector.lab.campaign.config import read_campaign
from collector.lab.links.traces import read_trace
from collector.recorder.cookies import read_cookies
from collector.recorder.recipes.recipe import read_recipe
from modeling.augmentation.profiles import read_profiles
from modeling.literature.extraction.papers import read_paper
from modeling.literature.extraction.roles import choose_models
from modeling.literature.tuning.card import read_card
from scoring.input_files import read_documents
from scoring.learned.files import read_model
from scoring.warning.model import WarningModel
from storage.errors import InputError
from storage.export.restore import read_lines
from storage.files.lines import MAX_BLANK_CHARACTERS, non_blank_lines
from storage.files.reading import explain_errors, read_bytes, read_text
from storage.literature.files import read_records
from storage.tables.reader import read_table

LINE_READERS = {
    "export.jsonl": lambda file: list(read_lines(file)),
    "inputs.jsonl": lambda file: list(read_documents(file)),
    "trace.txt": read_trace,
    "table.csv": read_table,
}
READERS = LINE_READERS | {
    "cookies.txt": read_cookies,
    "playlist.m3u8": lambda file: load_manifests([file]),
    "campaign.toml": read_campaign,
    "recipe.toml": read_recipe,
    "profiles.toml": read_profiles,
    "roles.toml": lambda file: choose_models({}, file),
    "paper.txt": read_paper,
    "qoelab.json": lambda file: read_card(file.parent),
    "model.json": lambda file: read_model(file, WarningModel),
    "records.json": read_records,
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_every_reader_asks_for_utf_8(tmp_path, name, encoding):
    (tmp_path / name).write_text("#EXTM3U\n# Köln\n", encoding)
    with pytest.raises(ValueError, match="not text in UTF-8; save it as UTF-8"):
        READERS[name](tmp_path / name)


@pytest.mark.parametrize("name", LINE_READERS)
def test_every_reader_of_lines_refuses_endless_blank_ones(tmp_path, name):
    (tmp_path / name).write_text("\n" * (MAX_BLANK_CHARACTERS + 5))
    with pytest.raises(ValueError, match="blank lines up to line 1000001 are over the limit"):
        LINE_READERS[name](tmp_path / name)


def test_a_short_line_between_runs_of_blank_ones_does_not_lift_the_limit():
    run = " " * (MAX_BLANK_CHARACTERS // 2) + "\n"
    with pytest.raises(ValueError, match="blank lines up to line 5"):
        list(non_blank_lines(io.StringIO(f"{run}x\n" * 3), len(run)))


def test_a_double_spaced_file_may_be_of_any_length(monkeypatch):
    monkeypatch.setattr("storage.files.lines.MAX_BLANK_CHARACTERS", 3)
    assert list(non_blank_lines(io.StringIO("x\n\n" * 9), 10))[-1] == (17, "x\n")


def test_a_byte_order_mark_and_any_line_end_make_no_difference(tmp_path):
    (tmp_path / "a").write_bytes("\ufeffKöln\r\nBonn\r".encode())
    assert read_text(tmp_path / "a", 100) == "Köln\nBonn\n"


def test_the_limit_holds_for_what_is_unpacked(tmp_path):
    file = tmp_path / "a.gz"
    file.write_bytes(gzip.compress(b"x" * 5000))
    assert read_bytes(file, 5000, unpack=True) == b"x" * 5000
    with (
        pytest.raises(InputError, match=r"^a cannot be used: it is over the limit of 4,999 bytes$"),
        explain_errors("a"),
    ):
        read_bytes(file, 4999, unpack=True)


@pytest.mark.parametrize(
    ("name", "limit", "text"),
    [
        ("export.jsonl", "storage.export.restore.MAX_LINE_VALUES", "[[], [], []]"),
        ("records.json", "storage.literature.files.MAX_JSON_VALUES", "[[], [], []]"),
        ("trace.txt", "collector.lab.links.traces.MAX_JSON_VALUES", "[[], [], []]"),
        ("trace.txt", "collector.lab.links.traces.MAX_LINES", "0 1\n1 1\n2 1\n3 1\n"),
        ("trace.txt", "collector.lab.links.traces.MAX_MAHIMAHI_LINES", "1\n2\n3\n4\n"),
    ],
)
def test_a_file_with_too_many_values_is_refused(tmp_path, monkeypatch, name, limit, text):
    (tmp_path / name).write_text(text)
    monkeypatch.setattr(limit, 3)
    with pytest.raises(ValueError, match="over the limit of 3 "):
        READERS[name](tmp_path / name)
