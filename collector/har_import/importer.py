"""Turns each visit in a HAR into a recording, and stores it. Importing a visit again updates its session.

A visit is one opening of a video. A recording is the raw data from which a session is derived.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from collector.derive.cleaning import clean_recording
from collector.har_import.errors import HarError, errors_naming
from collector.har_import.har.reader import read_log
from collector.har_import.har.writer import to_recorded_har
from collector.har_import.merging import fill_missing, merge_imports
from collector.har_import.options import ViewingOptions
from collector.har_import.session import derive_imported
from collector.har_import.timeline import is_segment
from collector.har_import.visits import HarVisit, split_visits, video_visits, visit_notes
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
    """Returns a recording of each visit to a video, in their order, and notes for the user.

    Args:
        file: The HAR.
        manifests: The text of each manifest file that the user gave.
        hints: The user's values for facts about the video that the log does not give.
        viewing: How and where the video was watched.
        secrets: What the user marked as secret. It is removed along with the usual secrets.

    Raises:
        HarError: The file is no HAR, or shows no video.
    """
    with errors_naming(file):
        log = read_log(file)
        all_visits = split_visits(log, manifests)
        visits = video_visits(all_visits)
        if not visits:
            raise HarError(
                f"none of its {log.entry_count} entries is a video download, so nothing is stored; "
                "if one has an unusual address, --manifest would find it"
            )
    recordings = [clean_recording(_to_recording(visit, hints, viewing), secrets) for visit in visits]
    hide_secrets = Secrets(secrets).hide
    return recordings, [hide_secrets(note) for note in visit_notes(all_visits, manifests)]


def store_recording(
    store: Store, recording: Recording, viewing: ViewingOptions, model: Model, secrets: Sequence[str] = ()
) -> tuple[Session, Change]:
    """Stores a visit, or adds to what an earlier import of it knew. Returns its session, and what changed.

    If the import adds nothing, a score by the exact P.1203 model is not replaced with one by the stand-in,
    which only approximates that model.
    """
    try:
        stored = store.recording(recording.id)
    except StoreAddressError:
        session = derive_imported(recording, model)
        store.save(session, recording, replace_recording=True)
        return session, "stored"
    cleaned = clean_recording(stored, secrets)  # this import may name secrets that the earlier one did not
    recording = _merge_with_stored(recording, cleaned, viewing)
    session = derive_imported(recording, model)
    if cleaned == stored and recording.plan == stored.plan and recording.imported == stored.imported:
        stored_session = store.session(session.id)
        if session == stored_session or (model.is_standin and has_exact_score(stored_session)):
            return stored_session, "unchanged"
    store.save(session, recording, replace_recording=True)
    return session, "updated"


def _to_recording(visit: HarVisit, hints: Hints, viewing: ViewingOptions) -> Recording:
    log = visit.log
    assert log.started_at is not None
    har = to_recorded_har(log, log.started_at)
    imported = ImportedLog(
        exporter=log.exporter,
        ended_s=max(log.end_s(entry) for entry in log.entries),
        requests=visit.matched.requests,
        hints=hints,
        outages=visit.matched.outages,
        left_s=visit.left_s,
        relayed=tuple(index for index, entry in enumerate(log.entries) if entry.relayed),
        manifest_error=visit.manifest_error,
    )
    return Recording(
        id=log.id,
        started_at=log.started_at,
        plan=viewing.apply_to(make_plan(_session_url(visit)[:MAX_URL_LENGTH])),
        collector=version("qoelab"),
        har=har,
        browser=log.browser,
        title=har["log"]["pages"][0]["title"] or None,
        imported=imported,
    )


def _session_url(visit: HarVisit) -> str:
    """Returns the URL of the first page before the video, or else of its manifest or its first segment."""
    entries = visit.log.entries
    first_segment = next(
        (request.entry for request in visit.matched.requests if is_segment(request.place)), None
    )
    earlier = entries[:first_segment]  # all of them, where no segment came
    pages = [entry for entry in earlier if entry.is_page]
    manifests = [entry for entry in earlier if entry.asks_for_manifest]
    if candidates := pages or manifests:
        return candidates[0].url
    return entries[first_segment or 0].url.partition("?")[0]


def _merge_with_stored(new: Recording, stored: Recording, viewing: ViewingOptions) -> Recording:
    """Returns the new recording with what an earlier import of the same visit knew."""
    if not new.imported or not stored.imported:
        return new
    plan = viewing.apply_to(stored.plan)
    new_count = len(new.har["log"]["entries"])
    stored_count = len(stored.har["log"]["entries"])
    if new_count == stored_count:
        return replace(new, plan=plan, imported=merge_imports(new.imported, stored.imported))

    # The entry counts differ because one import split the log into more visits than the other did.
    # The recording from the finer split, which has fewer entries, is kept.
    hints = fill_missing(new.imported.hints, stored.imported.hints)
    if new_count > stored_count:
        return replace(stored, plan=plan, imported=replace(stored.imported, hints=hints))
    plan = replace(plan, url=new.plan.url)
    had_default_target = stored.plan.target == make_plan(stored.plan.url).target
    if viewing.target is None and had_default_target:
        plan = replace(plan, target=new.plan.target)
    return replace(new, plan=plan, imported=replace(new.imported, hints=hints))
