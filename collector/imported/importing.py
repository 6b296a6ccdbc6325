"""Takes a HAR into the store, once."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from collector.capture.redact import redact_url
from collector.imported.errors import InputError, reading
from collector.imported.given import Viewing
from collector.imported.har.log import Log, read_log
from collector.imported.har.normal import normal_har
from collector.imported.matching.requests import match_requests
from collector.imported.merging import merged
from collector.imported.placing import segment_requests
from collector.imported.session import derive_imported
from collector.plan import MAX_URL_LENGTH, make_plan
from scoring.p1203 import Model
from storage.errors import StoreAddressError
from storage.imported import Hints, ImportedLog
from storage.recording import Recording
from storage.session import Session
from storage.store import Store

Change = Literal["stored", "updated", "unchanged"]


def read_recording(
    file: Path, manifests: Mapping[Path, str], hints: Hints, viewing: Viewing
) -> tuple[Recording, tuple[str, ...]]:
    """The recording, and remarks on its manifests."""
    with reading(file):
        log = read_log(file)
        matched = match_requests(log, manifests)
        segments = segment_requests(matched.requests, hints)
        if log.started_at is None or all(request.place.kind == "audio" for request in segments):
            raise InputError(
                f"none of its {log.entries} entries is a video download, so nothing is stored; "
                "if one has an unusual address, --manifest would find it"
            )
    har = normal_har(log, log.started_at)
    ended_s = max(log.time_s(fetch.started_at) + fetch.duration_s for fetch in log.fetches)
    recording = Recording(
        id=log.id,
        started_at=log.started_at,
        plan=viewing.applied(make_plan(_page_url(log, segments[0].entry))),
        collector=version("qoelab"),
        har=har,
        browser=log.browser,
        title=har["log"]["pages"][0]["title"] or None,
        imported=ImportedLog(log.exporter, ended_s, matched.requests, hints),
    )
    return recording, matched.notes


def store_recording(
    store: Store, recording: Recording, viewing: Viewing, model: Model
) -> tuple[Session, Change]:
    try:
        stored = store.recording(recording.id)
    except StoreAddressError:
        stored = None
    if stored and stored.imported and recording.imported:
        recording = replace(
            recording, plan=viewing.applied(stored.plan), imported=merged(recording.imported, stored.imported)
        )
    session = derive_imported(recording, model)
    same_facts = stored and (recording.plan, recording.imported) == (stored.plan, stored.imported)
    if same_facts and session == store.session(session.id):
        return session, "unchanged"
    store.save(session, recording, replace_recording=True)
    return session, "updated" if stored else "stored"


def _page_url(log: Log, first_media: int) -> str:
    """The first page before the video, or else its manifest, or else its first segment."""
    before = log.fetches[:first_media]
    pages = (fetch for fetch in before if fetch.resource_type == "document" and fetch.status == 200)
    manifests = (fetch for fetch in before if fetch.role in ("hls", "dash"))
    found = next(pages, next(manifests, None))
    return redact_url(found.url if found else log.fetches[first_media].url.partition("?")[0])[:MAX_URL_LENGTH]
