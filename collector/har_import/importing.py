"""Takes each visit in a HAR into the store, once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from collector.derive.cleaning import clean_recording
from collector.har_import.errors import HarError, reading
from collector.har_import.given import ViewingOptions
from collector.har_import.har.log import Log, read_log
from collector.har_import.har.normal import normal_har
from collector.har_import.merging import filled, merged
from collector.har_import.session import derive_imported
from collector.har_import.visits import Visit, split_visits, video_visits, visit_notes
from collector.recorder.plan import MAX_URL_LENGTH, make_plan
from scoring.label import has_exact_score
from scoring.p1203 import Model
from storage.errors import StoreAddressError
from storage.imported import Hints, ImportedLog
from storage.recording import Recording
from storage.redaction.marked import Secrets
from storage.session import Session
from storage.store import Store

Change = Literal["stored", "updated", "unchanged"]


def read_recordings(
    file: Path,
    manifests: Mapping[Path, str],
    hints: Hints,
    viewing: ViewingOptions,
    secrets: Sequence[str] = (),
) -> tuple[list[Recording], list[str]]:
    """Return a cleaned recording for each visit to a video, in their order, and remarks for the user.

    Raises:
        InputError: The file is no HAR, or shows no video.
    """
    with reading(file):
        log = read_log(file)
        parts = split_visits(log, manifests)
        if not (visits := video_visits(parts)):
            raise HarError(
                f"none of its {log.entries} entries is a video download, so nothing is stored; "
                "if one has an unusual address, --manifest would find it"
            )
    recordings = [clean_recording(_recording(visit, hints, viewing), secrets) for visit in visits]
    return recordings, list(map(Secrets(secrets).hide, visit_notes(parts, manifests)))


def _recording(visit: Visit, hints: Hints, viewing: ViewingOptions) -> Recording:
    log, matched = visit.log, visit.matched
    assert log.started_at is not None
    har = normal_har(log, log.started_at)
    segments = (request for request in matched.requests if request.place.kind in ("video", "audio", None))
    imported = ImportedLog(
        exporter=log.exporter,
        ended_s=max(log.time_s(fetch.started_at) + fetch.duration_s for fetch in log.fetches),
        requests=matched.requests,
        hints=hints,
        outages=matched.outages,
        left_s=visit.left_s,
        relayed=tuple(entry for entry, fetch in enumerate(log.fetches) if fetch.relayed),
        manifest_error=visit.manifest_error,
    )
    return Recording(
        id=log.id,
        started_at=log.started_at,
        plan=viewing.applied(make_plan(_page_url(log, next((each.entry for each in segments), None)))),
        collector=version("qoelab"),
        har=har,
        browser=log.browser,
        title=har["log"]["pages"][0]["title"] or None,
        imported=imported,
    )


def store_recording(
    store: Store, recording: Recording, viewing: ViewingOptions, model: Model, secrets: Sequence[str] = ()
) -> tuple[Session, Change]:
    """Stores the visit, or adds to what an earlier import of it knew."""
    try:
        stored = store.recording(recording.id)
    except StoreAddressError:
        session = derive_imported(recording, model)
        store.save(session, recording, replace_recording=True)
        return session, "stored"
    cleaned = clean_recording(stored, secrets)
    recording = _joined(recording, cleaned, viewing)
    session = derive_imported(recording, model)
    if cleaned == stored and (recording.plan, recording.imported) == (stored.plan, stored.imported):
        before = store.session(session.id)
        if session == before or (model.is_standin and has_exact_score(before)):
            return before, "unchanged"
    store.save(session, recording, replace_recording=True)
    return session, "updated"


def _joined(new: Recording, stored: Recording, viewing: ViewingOptions) -> Recording:
    """Return the new recording with what an earlier import of the same visit knew."""
    if not new.imported or not stored.imported:
        return new
    new_count, stored_count = (len(each.har["log"]["entries"]) for each in (new, stored))
    plan = viewing.applied(stored.plan)
    if new_count == stored_count:
        return replace(new, plan=plan, imported=merged(new.imported, stored.imported))
    # One of the two imports could tell visits apart that the other took for one.
    hints = filled(new.imported.hints, stored.imported.hints)
    if new_count > stored_count:
        return replace(stored, plan=plan, imported=replace(stored.imported, hints=hints))
    plan = replace(plan, url=new.plan.url)
    if viewing.target is None and stored.plan.target == make_plan(stored.plan.url).target:
        plan = replace(plan, target=new.plan.target)
    return replace(new, plan=plan, imported=replace(new.imported, hints=hints))


def _page_url(log: Log, first_media: int | None) -> str:
    """Return the first page before the video, or else its manifest, or else its first segment."""
    before = log.fetches[:first_media]
    pages = (fetch for fetch in before if fetch.is_page)
    manifests = (fetch for fetch in before if fetch.asks_for_manifest)
    found = next(pages, next(manifests, None))
    url = found.url if found else log.fetches[first_media or 0].url.partition("?")[0]
    return url[:MAX_URL_LENGTH]
