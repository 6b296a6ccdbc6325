"""Each store in released/ was written by a release, and the file beside it holds what that release read."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from collector.archive import relabel
from storage.codec import RECORDING, session_json
from storage.store import Store

RELEASED = sorted(Path(__file__).with_name("released").glob("*.db"))


def holds(now, then):
    """Later releases may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.stem)
def test_a_released_store_opens_whole_and_can_be_relabelled(file, tmp_path, standin):
    written = json.loads(gzip.decompress(file.with_suffix(".json.gz").read_bytes()))
    with Store(shutil.copy(file, tmp_path)) as store:
        ids = [each["session"]["id"] for each in written]
        assert store.count() == len(ids) > 0
        for session_id, then in zip(ids, written, strict=True):
            assert holds(session_json(store.session(session_id)), then["session"])
            assert holds(RECORDING.dump_python(store.recording(session_id), mode="json"), then["recording"])
        for result in relabel(store, ids, standin):
            assert (result.after.status, result.after.stall_count) == (
                result.before.status,
                result.before.stall_count,
            )
