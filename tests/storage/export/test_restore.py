import gzip
import json
import os
import stat

import pytest

from storage import codec
from storage.errors import InputError, RecordError
from storage.export.files import open_output
from storage.export.full import ExportLine
from storage.export.restore import restore
from storage.store import Store
from tests.fleet import alert, heartbeat
from tests.stored import measured, row


def write_export(folder, *lines):
    file = folder / "export.jsonl"
    file.write_text("".join(line.model_dump_json(include=line.model_fields_set) + "\n" for line in lines))
    return file


@pytest.mark.parametrize(
    ("line", "sentence"),
    [
        (ExportLine(session=row(stall_count=-5)), "stall_count is -5, but cannot be negative"),
        (ExportLine(session=row(mos=99.0)), "mos is 99.0, but must be from 1 to 5"),
        (
            ExportLine(session=row(stall_count=10**30)),
            f"stall_count is {10**30}, but must be a finite number",
        ),
        (ExportLine(probe=heartbeat(spooled=-1)), "spooled is -1, but cannot be negative"),
        (ExportLine(alert=alert(baseline_mos=0.0)), "baseline_mos is 0.0, but must be from 1 to 5"),
    ],
)
def test_an_impossible_value_stops_the_import_at_its_line(tmp_path, line, sentence):
    good = row()
    with pytest.raises(InputError, match=f"line 2: {sentence}"):
        restore(write_export(tmp_path, ExportLine(session=good), line), str(tmp_path / "q.db"))
    with Store(tmp_path / "q.db") as store:
        assert store.ids() == [good.id]


@pytest.mark.parametrize("limit", ["MAX_IMPORTED_BYTES", "MAX_IMPORTED_VALUES"])
def test_a_recording_over_the_limit_is_not_imported_but_a_stored_one_opens(tmp_path, monkeypatch, limit):
    session, recording = measured()
    file = write_export(tmp_path, ExportLine(session=session, recording=codec.pack(recording)))
    monkeypatch.setattr(codec, limit, 100)
    with pytest.raises(InputError, match=r"line 1: the recording is too large: .* limit of 100 "):
        restore(file, str(tmp_path / "q.db"))
    assert codec.unpack(codec.pack(recording)) == recording


def test_a_stored_recording_is_unpacked_only_up_to_its_limit(monkeypatch):
    monkeypatch.setattr(codec, "MAX_STORED_BYTES", 10**6)
    with pytest.raises(RecordError, match="over the limit of 1 MB"):
        codec.unpack(gzip.compress(json.dumps(" " * 10**6).encode()))


def test_a_damaged_recording_does_not_stop_a_restore(tmp_path):
    file = write_export(tmp_path, ExportLine(session=row(), recording=b"damaged"))
    assert restore(file, str(tmp_path / "q.db")).added == 1


@pytest.mark.parametrize(("options", "mode"), [({}, 0o600), ({"private": False}, 0o644)])
def test_a_written_file_is_private_unless_it_is_for_others(tmp_path, options, mode):
    before = os.umask(0o022)
    try:
        with open_output(tmp_path / "a.csv.gz", overwrite=False, store_name="q.db", **options) as output:
            output.write(b"a")
    finally:
        os.umask(before)
    assert stat.S_IMODE((tmp_path / "a.csv.gz").stat().st_mode) == mode
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == b"a"
