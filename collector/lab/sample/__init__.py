"""The sessions that ship with qoelab, and their campaign. docs/sample.md is their data card."""

from dataclasses import replace
from pathlib import Path

from storage.export.restore import Restored, read_lines
from storage.session import SAMPLE
from storage.store import Store

SESSIONS = Path(__file__).with_name("sessions.jsonl.gz")
CAMPAIGN = Path(__file__).with_name("campaign.toml")


def import_sample(address: str) -> Restored:
    """The file also has the invalid sessions that were repeated. They are left out."""
    found = (line.session for line in read_lines(SESSIONS))
    valid = [replace(s, probe=SAMPLE, origin=SAMPLE) for s in found if s and s.status != "invalid"]
    with Store(address, create=True) as store:
        return Restored(len(valid), store.add_missing([(session, None) for session in valid]))
