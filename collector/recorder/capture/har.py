"""Writes the network log as HAR 1.2, without bodies. It holds secrets until its recording is cleaned."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from importlib.metadata import version
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from collector.recorder.capture.network_log import Exchange
from storage.recording import Har

PAGE_ID = "page_1"


def build_har(
    started_at: datetime,
    exchanges: Iterable[Exchange],
    *,
    title: str,
    milestones_s: Mapping[str, float],
    browser: str | None,
    ended_s: float,
) -> Har:
    """`milestones_s` holds `onContentLoad` and `onLoad`; requests still open are cut at `ended_s`."""
    timings = {
        name: _ms(milestones_s[name]) if name in milestones_s else -1 for name in ("onContentLoad", "onLoad")
    }
    log = {
        "version": "1.2",
        "creator": {"name": "qoelab", "version": version("qoelab")},
        "pages": [
            {"startedDateTime": _iso(started_at, 0), "id": PAGE_ID, "title": title, "pageTimings": timings}
        ],
        "entries": [_entry(e, started_at, ended_s) for e in sorted(exchanges, key=lambda e: e.started_s)],
    }
    if browser:
        name, _, number = browser.partition("/")
        log["browser"] = {"name": name, "version": number}
    return {"log": log}


def _entry(exchange: Exchange, started_at: datetime, ended_s: float) -> dict[str, Any]:
    response = exchange.response or {}
    url = exchange.url
    protocol = response.get("protocol", "").upper()
    timings = _timings(exchange, ended_s)
    cached = any(response.get(flag) for flag in ("fromDiskCache", "fromServiceWorker", "fromPrefetchCache"))
    # A reply from the memory cache has no timing of its own, or that of its first download.
    cached = cached or exchange.wire_bytes == 0
    entry = {
        "pageref": PAGE_ID,
        "startedDateTime": _iso(started_at, exchange.started_s),
        "time": round(sum(ms for phase, ms in timings.items() if phase != "ssl" and ms > 0), 3),
        "request": {
            "method": exchange.request["method"],
            "url": url,
            "httpVersion": protocol,
            "cookies": [],
            "headers": _pairs(({"Host": urlsplit(url).netloc} | exchange.request["headers"]).items()),
            "queryString": _pairs(parse_qsl(urlsplit(url).query, keep_blank_values=True)),
            "headersSize": -1,
            "bodySize": -1 if exchange.request.get("hasPostData") else 0,
        },
        "response": {
            "status": exchange.status,
            "statusText": response.get("statusText", ""),
            "httpVersion": protocol,
            "cookies": [],
            "headers": _pairs(response.get("headers", {}).items()),
            "content": {"size": exchange.body_bytes, "mimeType": exchange.mime_type},
            "redirectURL": exchange.header("location"),
            "headersSize": -1,
            "bodySize": 0 if cached else -1 if exchange.header("content-encoding") else exchange.body_bytes,
            "_transferSize": -1 if exchange.wire_bytes is None else exchange.wire_bytes,
        },
        "cache": {},
        "timings": timings,
        "_resourceType": exchange.type.lower(),
        "_startedS": exchange.started_s,
        "_arrivals": [list(arrival) for arrival in exchange.arrivals],
        "_fromCache": cached,
        "_error": exchange.error or (None if exchange.ended_s is not None else "unfinished"),
    }
    if exchange.known_role:
        entry["_role"], entry["_videos"] = exchange.known_role, exchange.videos
    if address := response.get("remoteIPAddress"):
        entry["serverIPAddress"] = address.strip("[]")
    return entry


def _timings(exchange: Exchange, session_end_s: float) -> dict[str, float]:
    """DevTools gives the phases in milliseconds since `requestTime`, with -1 for those that did not occur."""
    total = max(
        _ms((session_end_s if exchange.ended_s is None else exchange.ended_s) - exchange.started_s), 0
    )
    marks = (exchange.response or {}).get("timing")
    if not marks or marks["sendStart"] < 0:
        wait = (
            total
            if exchange.responded_s is None
            else min(_ms(exchange.responded_s - exchange.started_s), total)
        )
        wait = max(wait, 0)
        return {
            "blocked": -1,
            "dns": -1,
            "connect": -1,
            "ssl": -1,
            "send": 0,
            "wait": wait,
            "receive": round(total - wait, 3),
        }

    def phase(name: str) -> float:
        return float(marks[f"{name}End"] - marks[f"{name}Start"]) if marks[f"{name}Start"] >= 0 else -1

    queued = max(_ms(marks["requestTime"] - exchange.timestamp), 0)
    phases = {
        "blocked": max(queued + marks["sendStart"] - max(phase("dns"), 0) - max(phase("connect"), 0), 0),
        "dns": phase("dns"),
        "connect": phase("connect"),
        "ssl": phase("ssl"),
        "send": max(phase("send"), 0),
        "wait": max(marks["receiveHeadersEnd"] - marks["sendEnd"], 0),
        "receive": max(total - queued - marks["receiveHeadersEnd"], 0),
    }
    return {name: round(ms, 3) for name, ms in phases.items()}


def _pairs(items: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in items]


def _ms(seconds: float) -> float:
    return round(seconds * 1000, 3)


def _iso(started_at: datetime, time_s: float) -> str:
    return (started_at + timedelta(seconds=time_s)).isoformat(timespec="milliseconds")
