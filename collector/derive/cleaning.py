"""Reduces a recording to what measuring needs. Every recording passes through here before it is stored.

Cleaning changes no metric, and cleaning a second time changes nothing, so `relabel` can bring today's rules
to what an earlier release stored.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from collector.derive.network.downloads import entry_role
from storage.imported import ImportedLog
from storage.recording import Har, Plan, Recording, Video
from storage.redaction.digests import placeholder
from storage.redaction.marked import Secrets
from storage.redaction.texts import HARMLESS_HEADERS, URL_HEADERS, redact_text
from storage.redaction.urls import host_only_url, login_in
from storage.session import Session

Entry = dict[str, Any]

_REDUCED_HEADERS = frozenset({"content-encoding", "content-length", "content-type", "host", "location"})
# These hold sizes and types, which an importer needs and which say nothing of the viewer.
_TECHNICAL_HEADERS = frozenset({"age", "content-length", "content-range", "content-type", "range"})
_UNKEYED_NAME = re.compile("[0-9a-f]{8}")


def clean_recording(recording: Recording, marked: Sequence[str] = ()) -> Recording:
    """Returns the recording without credentials, personal data and the `marked` secrets."""
    entries = recording.har["log"].get("entries", [])
    manifests = [entry["request"]["url"] for entry in entries if entry_role(entry) in ("hls", "dash")]
    secrets = secrets_of([recording.plan.url, *manifests], marked)
    fault = recording.fault
    return replace(
        recording,
        plan=_clean_plan(recording.plan, secrets),
        har=_clean_har(recording, secrets),
        fault=fault and replace(fault, reason=secrets.clean_page_text(fault.reason)),
        title=recording.title and secrets.clean_page_text(recording.title),
        page_url=recording.page_url and secrets.clean_url(recording.page_url),
        videos=tuple(_clean_video(video, secrets) for video in recording.videos),
        imported=recording.imported and _clean_imported(recording.imported, secrets),
        player_errors=tuple(
            error._replace(message=secrets.clean_page_text(error.message))
            for error in recording.player_errors
        ),
        wall=recording.wall and secrets.clean_page_text(recording.wall),
    )


def clean_session(session: Session, marked: Sequence[str] = ()) -> Session:
    """Returns the session with its texts cleaned, for one that cannot be derived again."""
    secrets = secrets_of([session.url], marked)
    return replace(
        session,
        target=clean_target(session.target, secrets),
        url=secrets.clean_url(session.url),
        page_url=session.page_url and secrets.clean_url(session.page_url),
        title=session.title and secrets.clean_page_text(session.title),
        failure_reason=session.failure_reason and secrets.clean_page_text(session.failure_reason),
        media_host=session.media_host and secrets.hide_in_host(session.media_host),
        unknown={name: secrets.clean_page_text(reason) for name, reason in session.unknown.items()},
    )


def secrets_of(urls: Iterable[str], marked: Sequence[str] = ()) -> Secrets:
    """Returns the marked secrets together with the logins in these URLs."""
    return Secrets(marked, {value for url in set(urls) for value in login_in(url)})


def clean_target(target: str, secrets: Secrets) -> str:
    """Cleans a target that is named by its URL. A name that the user chose stays, as alerts refer to it."""
    if target.startswith(("http://", "https://")):
        return secrets.hide(target)
    return redact_text(target)


def _clean_plan(plan: Plan, secrets: Secrets) -> Plan:
    return replace(
        plan,
        url=secrets.clean_url(plan.url),
        target=clean_target(plan.target, secrets),
        user_agent=plan.user_agent and secrets.hide(plan.user_agent),
        search=plan.search and secrets.hide(plan.search),
    )


def _clean_video(video: Video, secrets: Secrets) -> Video:
    events = tuple(
        replace(event, error=secrets.clean_page_text(event.error)) if event.error else event
        for event in video.events
    )
    return replace(
        video,
        source=video.source and secrets.clean_url(video.source),
        events=events,
        unread=video.unread and secrets.hide(video.unread),
    )


def _clean_imported(log: ImportedLog, secrets: Secrets) -> ImportedLog:
    def keyed(name: str) -> str:
        """The importer names a video by a plain hash of its path, against which guesses could be tested."""
        return placeholder(name) if _UNKEYED_NAME.fullmatch(name) else name

    return replace(
        log,
        requests=tuple(
            replace(
                each,
                place=replace(each.place, video=keyed(each.place.video), stream=keyed(each.place.stream)),
            )
            for each in log.requests
        ),
        outages=tuple(replace(outage, video=keyed(outage.video)) for outage in log.outages),
        manifest_error=log.manifest_error and secrets.clean_page_text(log.manifest_error),
    )


def _clean_har(recording: Recording, secrets: Secrets) -> Har:
    log = recording.har["log"]
    if "entries" not in log:
        return recording.har
    wanted = _page_and_media_urls(recording, secrets)
    pages = [page | {"title": secrets.clean_page_text(page["title"])} for page in log["pages"]]
    entries = [_clean_entry(entry, wanted, secrets) for entry in log["entries"]]
    return recording.har | {"log": log | {"pages": pages, "entries": entries}}


def _page_and_media_urls(recording: Recording, secrets: Secrets) -> set[str]:
    """Returns the cleaned URLs of the page, its manifests, keys and media, and the redirects to those."""
    entries: list[Entry] = recording.har["log"]["entries"]
    imported_media = {request.entry for request in recording.imported.requests} if recording.imported else ()
    media = {secrets.clean_url(video.source) for video in recording.videos if video.source}
    for number, entry in reversed(list(enumerate(entries))):
        url, redirect = entry["request"]["url"], entry["response"]["redirectURL"]
        leads_to_media = redirect and secrets.clean_url(_absolute(redirect, url)) in media
        if entry_role(entry) != "other" or number in imported_media or leads_to_media:
            media.add(secrets.clean_url(url))
    documents = (each for each in entries if each["_resourceType"] == "document")
    first_page = next(
        (each["request"]["url"] for each in documents if not each["response"]["redirectURL"]), None
    )
    pages = filter(None, (recording.plan.url, recording.page_url, first_page))
    return media | {secrets.clean_url(url.partition("#")[0]) for url in pages}


def _clean_entry(entry: Entry, wanted: set[str], secrets: Secrets) -> Entry:
    """Keeps a wanted request's cleaned URL and harmless headers, and little more than the host of another."""
    request, response = entry["request"], entry["response"]
    names = (
        URL_HEADERS | HARMLESS_HEADERS if secrets.clean_url(request["url"]) in wanted else _REDUCED_HEADERS
    )

    def clean_url(url: str) -> str:
        cleaned = secrets.clean_url(_absolute(url, request["url"]))
        if cleaned in wanted:
            return cleaned
        return host_only_url(cleaned)

    def clean_headers(headers: list[dict[str, str]]) -> list[dict[str, str]]:
        kept = []
        for header in headers:
            name, value = header["name"].lower(), header["value"]
            if name not in names:
                continue
            if name == "host":
                value = secrets.hide_in_host(value.rpartition("@")[2])
            elif name == "origin":
                value = secrets.clean_url(value)
            elif name in URL_HEADERS:
                value = clean_url(value)
            elif name not in _TECHNICAL_HEADERS:
                value = secrets.hide(value)
            kept.append(header | {"value": value})
        return kept

    url = clean_url(request["url"])
    query = [{"name": name, "value": value} for name, value in parse_qsl(urlsplit(url).query, True)]
    redirect = response["redirectURL"] and clean_url(response["redirectURL"])
    cleaned = entry | {
        "request": request | {"url": url, "headers": clean_headers(request["headers"]), "queryString": query},
        "response": response | {"headers": clean_headers(response["headers"]), "redirectURL": redirect},
        "_error": entry["_error"] and secrets.clean_page_text(entry["_error"]),
    }
    # A role that was guessed from the URL's ending must outlast the loss of that ending.
    if entry_role(cleaned) != entry_role(entry):
        cleaned["_role"] = entry_role(entry)
    return cleaned


def _absolute(url: str, base: str) -> str:
    try:
        return urljoin(base, url)
    except ValueError:
        return url
