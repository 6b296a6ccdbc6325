"""Reads a HAR file into a `HarLog`, and normalizes the quirks of the tools that export them."""

import contextlib
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from collector.har_import.errors import HarError
from collector.har_import.har.bodies import BodySummary, summarize_body
from collector.har_import.har.log import HarEntry, HarLog, content_length, total_ms
from collector.har_import.har.schema import RawEntry, RawHeader, RawPage, RawProgram, RawResponse
from collector.har_import.har.stream import log_members
from storage.redaction.urls import login_in

# Where the exporter gives no resource type, a word in the MIME type does.
_RESOURCE_TYPES = {"html": "document", "css": "stylesheet", "javascript": "script", "font": "font"}
_MAX_PROGRAM_LENGTH = 100
_MAX_ERROR_LENGTH = 200


def read_log(path: Path) -> HarLog:
    """Reads a whole HAR. Entries without a time or an HTTP address are counted, and left out.

    Raises:
        HarError: The file is no HAR, or is over one of the limits.
    """
    entries = []
    entry_count = 0
    programs: dict[str, str | None] = {}
    pages: list[RawPage] = []
    for name, value in log_members(path):
        if name == "entry":
            if entry := _normalize_entry(RawEntry.from_json(value, f"log.entries.{entry_count}")):
                entries.append(entry)
            entry_count += 1
        elif name in ("creator", "browser") and isinstance(value, dict):
            programs[name] = _describe_program(RawProgram.from_json(value, f"log.{name}"))
        elif name == "pages" and isinstance(value, list):
            pages = [RawPage.from_json(page, f"log.pages.{index}") for index, page in enumerate(value)]
    entries.sort(key=lambda entry: entry.started_at)
    exporter = programs.get("creator")
    if exporter and "BrowserMob" in exporter:
        entries = [_mark_if_unfinished(entry) for entry in entries]
    log = HarLog(
        id=_log_id(entries),
        exporter=exporter,
        browser=programs.get("browser"),
        entry_count=entry_count,
        pages=tuple(pages),
        page=pages[0] if pages else RawPage(),
    )
    return log.with_entries(_with_original_urls(entries), log.page)


def _describe_program(program: RawProgram) -> str | None:
    return f"{program.name}/{program.version}"[:_MAX_PROGRAM_LENGTH] if program.name else None


def _normalize_entry(raw: RawEntry) -> HarEntry | None:
    request, response = raw.request, raw.response
    if not raw.started_date_time or not _is_http(request.url):
        return None
    if not 1970 <= raw.started_date_time.year < 9000:
        raise HarError(f"an entry is dated in the year {raw.started_date_time.year}")
    response_headers = _header_dict(response.headers)
    if location := response_headers.get("location") or response.redirect_url:
        response_headers["location"] = location
    content_type = response.content.mime_type or response_headers.get("content-type", "")
    mime_type = content_type.partition(";")[0].lower()
    body = summarize_body(request.url, response.content)
    return HarEntry(
        started_at=raw.started_date_time.astimezone(UTC),
        method=request.method.upper(),
        url=request.url,
        original_url=request.url,
        request_headers=_header_dict(request.headers),
        response_headers=response_headers,
        status=response.status,
        status_text=response.status_text,
        protocol=response.http_version,
        server_ip=raw.server_ip,
        mime_type=mime_type,
        resource_type=raw.resource_type.lower() or _guess_resource_type(mime_type),
        timings=_consistent_timings(raw),
        arrivals=tuple((time_s - raw.started_s, size) for time_s, size in raw.arrivals),
        size=_body_size(response, body, response_headers),
        cached=_is_cached(raw),
        error=_error_text(raw),
        body=body,
        page_id=raw.pageref,
        via_worker=raw.via_worker or response.via_worker or response.from_service_worker,
    )


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def _header_dict(headers: Iterable[RawHeader]) -> dict[str, str]:
    return {header.name.lower(): header.value for header in headers}


def _guess_resource_type(mime_type: str) -> str:
    return next((name for word, name in _RESOURCE_TYPES.items() if word in mime_type), "other")


def _is_cached(raw: RawEntry) -> bool:
    return (
        bool(raw.from_cache)
        or "Cache" in raw.fetch_type
        or raw.response.from_disk_cache
        or raw.response.worker_source in ("cache-storage", "http-cache")
        or raw.response.status == 304
    )


def _error_text(raw: RawEntry) -> str | None:
    response = raw.response
    error = raw.error or response.error or response.failure_text
    if response.charles_status != "COMPLETE":
        error = response.charles_status
    if error:
        return str(error)[:_MAX_ERROR_LENGTH]
    return "no response" if response.status <= 0 else None


def _body_size(response: RawResponse, body: BodySummary, response_headers: dict[str, str]) -> int | None:
    """Returns the first size that is positive, because exporters write -1 or 0 for "unknown"."""
    for size in (response.content.size, body.size or 0, response.body_size):
        if size > 0:
            return size
    declared = content_length(response_headers)
    transferred = response.transfer_size - max(response.headers_size, 0)
    if transferred > 0:
        return transferred if declared is None else min(transferred, declared)
    return 0 if declared == 0 else None


def _consistent_timings(raw: RawEntry) -> dict[str, float]:
    """Returns phases that add up to the entry's time, as HAR 1.2 demands."""
    phases = {name: ms if ms >= 0 else -1.0 for name, ms in raw.timings}
    for required in ("send", "wait", "receive"):
        phases[required] = max(phases[required], 0)
    listed_ms = total_ms(phases)
    missing_ms = raw.time - listed_ms
    if 0 < phases["ssl"] < 2 * missing_ms:  # mitmproxy leaves the handshake out of `connect`
        phases["connect"] = max(phases["connect"], 0) + phases["ssl"]
        missing_ms -= phases["ssl"]
    if missing_ms > 1:
        phase = "blocked" if listed_ms else "receive"
        phases[phase] = max(phases[phase], 0) + missing_ms
    return {name: round(ms, 3) for name, ms in phases.items()}


def _mark_if_unfinished(entry: HarEntry) -> HarEntry:
    """Marks an entry without a size as unfinished: BrowserMob sets the size only after the last byte."""
    if entry.size is None and not entry.error:
        return replace(entry, error="unfinished")
    return entry


def _with_original_urls(entries: Sequence[HarEntry]) -> list[HarEntry]:
    """Follows the redirects, so that each entry knows the URL with which its chain began."""
    original_by_target: dict[str, str] = {}
    followed = []
    for entry in entries:
        original_url = original_by_target.pop(entry.url, entry.url)
        if 300 <= entry.status < 400 and "location" in entry.response_headers:
            with contextlib.suppress(ValueError):  # the location is no URL
                original_by_target[urljoin(entry.url, entry.response_headers["location"])] = original_url
        followed.append(replace(entry, original_url=original_url))
    return followed


def _log_id(entries: Sequence[HarEntry]) -> str:
    """Returns a digest of the requests, which does not depend on how the file was saved.

    The digest becomes a session's id, by which a later import finds that session, so the hashed fields
    must not change. Credentials in a stream's URL are left out, or guesses could be tested against the id.
    """
    logins = {login for entry in entries if entry.asks_for_manifest for login in login_in(entry.url)}

    def without_logins(url: str) -> str:
        for login in sorted(logins):
            url = unquote(url).replace(login, "")
        return url

    hashed = [
        (
            entry.started_at.isoformat(),
            entry.method,
            without_logins(entry.url),
            entry.status,
            entry.size,
            round(entry.duration_s, 3),
        )
        for entry in entries
    ]
    return hashlib.sha256(ascii(hashed).encode()).hexdigest()[:32]
