"""The sessions that ship with qoelab, and their campaign. docs/sample.md is their data card."""

from pathlib import Path

from storage.export.restore import Restored, read_sample
from storage.store import Store

SESSIONS = Path(__file__).with_name("sessions.jsonl.gz")
CAMPAIGN = Path(__file__).with_name("campaign.toml")


def import_sample(address: str) -> Restored:
    valid = read_sample(SESSIONS)
    with Store(address, create=True) as store:
        return Restored(len(valid), store.add_missing([(session, None) for session in valid]))
