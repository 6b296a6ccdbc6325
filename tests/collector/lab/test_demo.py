"""Replays the three sessions of one run of the demo."""

from pathlib import Path

import pytest

from collector.derive.session import derive_session
from collector.lab.demo import SCENARIOS
from storage.codec import unpack
from tests.viewing import MODEL


@pytest.mark.parametrize(
    ("name", "cause", "words"),
    [
        ("good", None, ""),
        (
            "slow",
            "throughput",
            "only 2,508 kbit/s arrived from 127.0.0.1, and the next better rendition has 4,130",
        ),
        ("interrupted", "outage", "stopped arriving for 15.0 s"),
    ],
)
def test_each_link_is_explained_by_what_was_done_to_it(name, cause, words):
    recording = unpack((Path(__file__).with_name("demo_recordings") / f"{name}.json.gz").read_bytes())
    assert recording.lab.link == {each.name: each.link for each in SCENARIOS}[f"{name} link"]
    session = derive_session(recording, MODEL)
    assert session.cause == cause
    assert words in (session.cause_evidence or "")
    assert {stall.cause for stall in session.stalls} <= {cause}
