"""Converts the network log to HAR 1.2 (the HTTP Archive format), without bodies.

The HAR may hold secrets, which `clean_recording` removes later.
Durations in a HAR are milliseconds, and keys that start with an underscore are extensions.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from importlib.metadata import version
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from collector.recorder.browser.devtools import Message
from collector.recorder.capture.network_log import Exchange
from storage.recording import Har

PAGE_ID = "page_1"
# HAR's value for a size or a duration that is unknown, or does not apply.
_UNKNOWN = -1
_CACHE_FLAGS = ("fromDiskCache", "fromServiceWorker", "fromPrefetchCache")


def build_har(
    started_at: datetime,
    exchanges: Iterable[Exchange],
    *,
    title: str,
    milestones_s: Mapping[str, float],
    browser: str | None,
    ended_s: float,
) -> Har:
    """Returns a HAR with one page, and an entry for each exchange in order of time.

    Args:
        started_at: The moment from which all times in seconds count.
        exchanges: The page's requests.
        title: The page's title.
        milestones_s: The times of "onContentLoad" and "onLoad", if the page reached them.
        browser: The browser's name and version, such as "Chrome/141.0.7390.54".
        ended_s: When the log ends. Requests that are still open are cut off there.
    """
    page_timings = {
        name: _to_ms(milestones_s[name]) if name in milestones_s else _UNKNOWN
        for name in ("onContentLoad", "onLoad")
    }
    page = {
        "startedDateTime": _iso_time(started_at, 0),
        "id": PAGE_ID,
        "title": title,
        "pageTimings": page_timings,
    }
    in_order = sorted(exchanges, key=lambda exchange: exchange.started_s)
    log = {
        "version": "1.2",
        "creator": {"name": "qoelab", "version": version("qoelab")},
        "pages": [page],
        "entries": [_entry(exchange, started_at, ended_s) for exchange in in_order],
    }
    if browser:
        name, _, number = browser.partition("/")
        log["browser"] = {"name": name, "version": number}
    return {"log": log}


def _entry(exchange: Exchange, started_at: datetime, log_ended_s: float) -> dict[str, Any]:
    response = exchange.response or {}
    protocol = response.get("protocol", "").upper()
    timings = _timings(exchange, log_ended_s)
    # HAR counts "ssl" as a part of "connect".
    total_ms = sum(ms for phase, ms in timings.items() if phase != "ssl" and ms > 0)
    # No flag marks a response from the memory cache, and its timing is missing or is that of the first
    # download. So it is recognised by having no bytes on the wire.
    cached = any(response.get(flag) for flag in _CACHE_FLAGS) or exchange.wire_bytes == 0
    error = exchange.error or None
    if error is None and exchange.ended_s is None:
        error = "unfinished"
    entry = {
        "pageref": PAGE_ID,
        "startedDateTime": _iso_time(started_at, exchange.started_s),
        "time": round(total_ms, 3),
        "request": _request(exchange, protocol),
        "response": _response(exchange, protocol, cached=cached),
        "cache": {},
        "timings": timings,
        "_resourceType": exchange.type.lower(),
        "_startedS": exchange.started_s,
        "_arrivals": [list(arrival) for arrival in exchange.arrivals],
        "_fromCache": cached,
        "_error": error,
    }
    if exchange.known_role:
        entry["_role"], entry["_videos"] = exchange.known_role, exchange.videos
    if exchange.better_kbps is not None:
        entry["_betterKbps"] = exchange.better_kbps
    if address := response.get("remoteIPAddress"):
        entry["serverIPAddress"] = address.strip("[]")
    return entry


def _request(exchange: Exchange, protocol: str) -> dict[str, Any]:
    url_parts = urlsplit(exchange.url)
    headers = {"Host": url_parts.netloc} | exchange.request["headers"]
    return {
        "method": exchange.request["method"],
        "url": exchange.url,
        "httpVersion": protocol,
        "cookies": [],
        "headers": _name_value_list(headers.items()),
        "queryString": _name_value_list(parse_qsl(url_parts.query, keep_blank_values=True)),
        "headersSize": _UNKNOWN,
        "bodySize": _UNKNOWN if exchange.request.get("hasPostData") else 0,
    }


def _response(exchange: Exchange, protocol: str, *, cached: bool) -> dict[str, Any]:
    response = exchange.response or {}
    if cached:
        body_size = 0
    elif exchange.header("content-encoding"):  # HAR wants the compressed size, and we count decoded bytes.
        body_size = _UNKNOWN
    else:
        body_size = exchange.body_bytes
    return {
        "status": exchange.status,
        "statusText": response.get("statusText", ""),
        "httpVersion": protocol,
        "cookies": [],
        "headers": _name_value_list(response.get("headers", {}).items()),
        "content": {"size": exchange.body_bytes, "mimeType": exchange.mime_type},
        "redirectURL": exchange.header("location"),
        "headersSize": _UNKNOWN,
        "bodySize": body_size,
        "_transferSize": _UNKNOWN if exchange.wire_bytes is None else exchange.wire_bytes,
    }


def _timings(exchange: Exchange, log_ended_s: float) -> dict[str, float]:
    """Returns how long each phase of the request took."""
    ended_s = log_ended_s if exchange.ended_s is None else exchange.ended_s
    total_ms = max(_to_ms(ended_s - exchange.started_s), 0)
    timing = (exchange.response or {}).get("timing")
    if timing and timing["sendStart"] >= 0:
        return _detailed_timings(exchange, timing, total_ms)
    return _coarse_timings(exchange, total_ms)


def _coarse_timings(exchange: Exchange, total_ms: float) -> dict[str, float]:
    """Splits the time into waiting and receiving, for a request of which the browser gave no details."""
    wait_ms = total_ms
    if exchange.responded_s is not None:
        wait_ms = max(min(_to_ms(exchange.responded_s - exchange.started_s), total_ms), 0)
    return {
        "blocked": _UNKNOWN,
        "dns": _UNKNOWN,
        "connect": _UNKNOWN,
        "ssl": _UNKNOWN,
        "send": 0,
        "wait": wait_ms,
        "receive": round(total_ms - wait_ms, 3),
    }


def _detailed_timings(exchange: Exchange, timing: Message, total_ms: float) -> dict[str, float]:
    """Converts DevTools' `timing`, whose marks are milliseconds since its `requestTime`, or -1 if skipped."""

    def phase_ms(name: str) -> float:
        start_ms = timing[f"{name}Start"]
        return float(timing[f"{name}End"] - start_ms) if start_ms >= 0 else _UNKNOWN

    queued_ms = max(_to_ms(timing["requestTime"] - exchange.timestamp), 0)
    dns_ms, connect_ms = phase_ms("dns"), phase_ms("connect")
    phases = {
        "blocked": max(queued_ms + timing["sendStart"] - max(dns_ms, 0) - max(connect_ms, 0), 0),
        "dns": dns_ms,
        "connect": connect_ms,
        "ssl": phase_ms("ssl"),
        "send": max(phase_ms("send"), 0),
        "wait": max(timing["receiveHeadersEnd"] - timing["sendEnd"], 0),
        "receive": max(total_ms - queued_ms - timing["receiveHeadersEnd"], 0),
    }
    return {name: round(ms, 3) for name, ms in phases.items()}


def _name_value_list(pairs: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in pairs]


def _to_ms(seconds: float) -> float:
    return round(seconds * 1000, 3)


def _iso_time(started_at: datetime, time_s: float) -> str:
    return (started_at + timedelta(seconds=time_s)).isoformat(timespec="milliseconds")
