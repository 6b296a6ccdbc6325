"""A HAR's requests, with the differences between exporters taken out. URLs are still raw here."""

import contextlib
import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from collector.har_import.errors import HarError
from collector.har_import.har import schema
from collector.har_import.har.bodies import Body, digest_body
from collector.har_import.har.stream import log_members
from collector.media.manifests.model import ByteRange
from collector.media.roles import Role, role_of

_RESOURCE_TYPES = {"html": "document", "css": "stylesheet", "javascript": "script", "font": "font"}
_PAGE_LEAD = timedelta(minutes=1)
_REDIRECTS = (301, 302, 303, 307, 308)
_CANCELLED = re.compile("abort|cancel", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Fetch:
    """One entry. Header names are in lower case, and `asked_url` is where its chain of redirects began.

    `page` is the id of its page. A request `via_worker` was answered by a service worker, and is `relayed`
    if the log also has the worker's own request for it.
    """

    started_at: datetime
    method: str
    url: str
    asked_url: str
    sent: dict[str, str]
    received: dict[str, str]
    status: int
    status_text: str
    protocol: str
    address: str
    mime_type: str
    resource_type: str
    timings: dict[str, float]
    arrivals: tuple[tuple[float, int], ...]
    size: int | None
    cached: bool
    error: str | None
    body: Body
    page: str = ""
    via_worker: bool = False
    relayed: bool = False

    @property
    def is_redirect(self) -> bool:
        return self.status in _REDIRECTS

    @property
    def is_download(self) -> bool:
        """Whether it asks for a body that no other entry stands for."""
        return self.method in ("GET", "POST") and not self.is_redirect and not self.relayed

    @property
    def is_page(self) -> bool:
        return self.resource_type == "document" and self.status == 200

    @property
    def cancelled(self) -> bool:
        return bool(_CANCELLED.search(self.error or ""))

    @property
    def succeeded(self) -> bool:
        return not self.error and (200 <= self.status < 300 or self.status == 304)

    @property
    def asks_for_manifest(self) -> bool:
        # An error page's type says nothing of what was asked for.
        by_name = role_of(self.asked_url) in ("hls", "dash")
        return bool(self.body.manifest) or by_name or self.role in ("hls", "dash")

    @property
    def has_no_manifest(self) -> bool:
        """Whether the reply is known to be something else, such as an error page."""
        return not self.body.manifest and (self.body.is_text or "html" in self.mime_type)

    @property
    def duration_s(self) -> float:
        return sum(ms for phase, ms in self.timings.items() if phase != "ssl" and ms > 0) / 1000

    @property
    def role(self) -> Role:
        return role_of(self.url, self.mime_type, self.resource_type)

    @property
    def range(self) -> ByteRange | None:
        texts = (self.received.get("content-range", ""), self.sent.get("range", ""))
        return next(filter(None, map(byte_range, texts)), None)

    @property
    def file_size(self) -> int | None:
        total = re.search(r"/(\d{1,15})$", self.received.get("content-range", ""))
        return int(total[1]) if total else None


@dataclass(frozen=True, kw_only=True)
class Log:
    """A HAR, or a part of one.

    `entries` counts them all, and `fetches` are the HTTP requests that have a time, in its order.
    `pages` are all that the file lists, and `page` is the one with which these fetches begin.
    """

    id: str
    exporter: str | None
    browser: str | None
    started_at: datetime | None
    page: schema.Page
    entries: int
    fetches: tuple[Fetch, ...]
    pages: tuple[schema.Page, ...] = ()

    def time_s(self, moment: datetime) -> float:
        return (moment - (self.started_at or moment)).total_seconds()

    def part(self, fetches: Sequence[Fetch], page: schema.Page) -> "Log":
        """Return a log of these fetches alone, whose time begins with `page` or else with the first."""
        started_at = fetches[0].started_at if fetches else None
        # A log can list a page from long before its entries, or one that began after them.
        opened_at = page.started_date_time
        if started_at and opened_at and timedelta(0) <= started_at - opened_at <= _PAGE_LEAD:
            started_at = opened_at.astimezone(UTC)
        elif not (started_at and opened_at and abs(started_at - opened_at) <= _PAGE_LEAD):
            page = schema.Page()
        return replace(self, started_at=started_at, page=page, fetches=tuple(fetches))


def byte_range(text: str) -> ByteRange | None:
    found = re.search(r"(\d{1,15})-(\d{1,15})", text)
    return ByteRange(int(found[1]), max(int(found[2]) - int(found[1]) + 1, 0)) if found else None


def read_log(path: Path) -> Log:
    fetches, count = [], 0
    programs = {}
    pages: list[schema.Page] = []
    for name, value in log_members(path):
        if name == "entry":
            if fetch := _fetch(schema.Entry.read(value, f"log.entries.{count}")):
                fetches.append(fetch)
            count += 1
        elif name in ("creator", "browser") and isinstance(value, dict):
            program = schema.Program.read(value, f"log.{name}")
            programs[name] = f"{program.name}/{program.version}"[:100] if program.name else ""
        elif name == "pages" and isinstance(value, list):
            pages = [schema.Page.read(page, f"log.pages.{index}") for index, page in enumerate(value)]
    fetches.sort(key=lambda fetch: fetch.started_at)
    if "BrowserMob" in programs.get("creator", ""):  # it writes the size when the last byte has passed
        fetches = [replace(f, error=f.error or "unfinished") if f.size is None else f for f in fetches]
    log = Log(
        id=_digest(fetches),
        exporter=programs.get("creator") or None,
        browser=programs.get("browser") or None,
        started_at=None,
        page=schema.Page(),
        entries=count,
        fetches=(),
        pages=tuple(pages),
    )
    return log.part(list(_with_redirects(fetches)), pages[0] if pages else schema.Page())


def _fetch(entry: schema.Entry) -> Fetch | None:
    request, response = entry.request, entry.response
    if not entry.started_date_time or not _is_http(request.url):
        return None
    if not 1970 <= entry.started_date_time.year < 9000:
        raise HarError(f"an entry is dated in the year {entry.started_date_time.year}")
    received = _headers(response.headers)
    if location := received.get("location") or response.redirect_url:
        received["location"] = location
    mime_type = (response.content.mime_type or received.get("content-type", "")).partition(";")[0].lower()
    by_type = next((name for word, name in _RESOURCE_TYPES.items() if word in mime_type), "other")
    body = digest_body(request.url, response.content)
    cached = bool(entry.from_cache) or response.from_disk_cache or "Cache" in entry.fetch_type
    cached = cached or response.worker_source in ("cache-storage", "http-cache")
    error = entry.error or response.error or response.failure_text
    if response.charles_status != "COMPLETE":
        error = response.charles_status
    return Fetch(
        started_at=entry.started_date_time.astimezone(UTC),
        method=request.method.upper(),
        url=request.url,
        asked_url=request.url,
        sent=_headers(request.headers),
        received=received,
        status=response.status,
        status_text=response.status_text,
        protocol=response.http_version,
        address=entry.server_address,
        mime_type=mime_type,
        resource_type=entry.resource_type.lower() or by_type,
        timings=_timings(entry),
        arrivals=tuple((time_s - entry.started_s, size) for time_s, size in entry.arrivals),
        size=_size(response, body, received),
        cached=cached or response.status == 304,
        error=str(error)[:200] if error else None if response.status > 0 else "no response",
        body=body,
        page=entry.pageref,
        via_worker=entry.via_worker or response.via_worker or response.from_service_worker,
    )


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def _headers(headers: Iterable[schema.Header]) -> dict[str, str]:
    return {header.name.lower(): header.value for header in headers}


def _size(response: schema.Response, body: Body, received: dict[str, str]) -> int | None:
    """Exporters write -1 or 0 for a size that they do not know, so the first that is positive counts."""
    sizes = (response.content.size, body.size or 0, response.body_size)
    if size := next((size for size in sizes if size > 0), None):
        return size
    length = content_length(received)
    on_wire = response.transfer_size - max(response.headers_size, 0)
    if on_wire > 0:
        return on_wire if length is None else min(on_wire, length)
    return 0 if length == 0 else None


def content_length(received: dict[str, str]) -> int | None:
    length = received.get("content-length", "").strip()
    return (
        int(length) if re.fullmatch(r"[0-9]{1,15}", length) and "content-encoding" not in received else None
    )


def _timings(entry: schema.Entry) -> dict[str, float]:
    """Phases that add up to the entry's time, as HAR 1.2 demands."""
    phases = {name: ms if ms >= 0 else -1.0 for name, ms in entry.timings}
    phases |= {name: max(phases[name], 0) for name in ("send", "wait", "receive")}
    total = sum(ms for name, ms in phases.items() if name != "ssl" and ms > 0)
    missing = entry.time - total
    if 0 < phases["ssl"] < 2 * missing:  # mitmproxy leaves the handshake out of `connect`
        phases["connect"] = max(phases["connect"], 0) + phases["ssl"]
        missing -= phases["ssl"]
    if missing > 1:
        name = "blocked" if total else "receive"
        phases[name] = max(phases[name], 0) + missing
    return {name: round(ms, 3) for name, ms in phases.items()}


def _with_redirects(fetches: list[Fetch]) -> Iterable[Fetch]:
    led_to: dict[str, str] = {}
    for fetch in fetches:
        asked_url = led_to.pop(fetch.url, fetch.url)
        if 300 <= fetch.status < 400 and "location" in fetch.received:
            with contextlib.suppress(ValueError):
                led_to[urljoin(fetch.url, fetch.received["location"])] = asked_url
        yield replace(fetch, asked_url=asked_url)


def _digest(fetches: list[Fetch]) -> str:
    """Of what happened, and not of how it was saved."""
    facts = [
        (f.started_at.isoformat(), f.method, f.url, f.status, f.size, round(f.duration_s, 3)) for f in fetches
    ]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
