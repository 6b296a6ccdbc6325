"""Reads from a reply's headers what a CDN's cache did with the request, and which point of presence answered.

Where several caches are on the way, each adds itself at the end of a header's list. So the last entry is
that of the cache nearest to the viewer.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from storage.session import CacheStatus

# The words of X-Cache and its relatives, without "TCP_" and underscores. The first that occurs counts.
_STATUS_WORDS: tuple[tuple[str, CacheStatus], ...] = (
    ("refreshmiss", "miss"),
    ("refresh", "revalidated"),
    ("revalidat", "revalidated"),
    ("stale", "stale"),
    ("updating", "stale"),
    ("hit", "hit"),
    ("miss", "miss"),
    ("expired", "miss"),
    ("pass", "bypass"),
    ("dynamic", "bypass"),
    ("nocache", "bypass"),
)
_WORD_HEADERS = ("cf-cache-status", "x-cache", "x-cache-status")
# The Server-Timing metrics in which Akamai, CloudFront and Cloudflare tell of their caches.
_CACHE_METRIC = re.compile(r"cdn-cache(-hit|-miss|-refresh)?|cfcachestatus", re.IGNORECASE)
_POP_METRIC = "cdn-pop"
_NAME = re.compile(r"[\w.-]{1,60}", re.ASCII)
# The browser joins repeated headers with line breaks. A separator in quotes separates nothing.
_LIST_MEMBER = re.compile(r'(?:"[^"]*"|[^,"\n])+')
_PARAMETER = re.compile(r'(?:"[^"]*"|[^;"])+')


class CacheReport(NamedTuple):
    """Says what a reply's headers tell of the cache. What they do not tell is None."""

    status: CacheStatus | None
    pop: str | None


class _Member(NamedTuple):
    """Holds one entry of a header's list, as in `edge-1; fwd=miss; stored`."""

    name: str
    parameters: dict[str, str]


def read_cache_report(headers: Mapping[str, str]) -> CacheReport:
    """Returns what the headers say. Their names must be in lower case."""
    return CacheReport(_status(headers), _pop(headers))


def without_identifiers(name: str, value: str) -> str:
    """Returns only what `read_cache_report` needs of a header that also identifies the request or the viewer.

    The value of any other header is returned as it is.
    """
    if name == "cf-ray":
        return "-" + value.partition("-")[2]
    if name == "server-timing":
        metrics = [
            f'{member.name};desc="{member.parameters["desc"]}"'
            if "desc" in member.parameters
            else member.name
            for member in _members(value)
            if _CACHE_METRIC.fullmatch(member.name) or member.name == _POP_METRIC
        ]
        return ", ".join(metrics)
    if name == "cmsd-dynamic":
        return ", ".join(f'"{member.name}"' for member in _members(value))
    return value


def _members(value: str) -> list[_Member]:
    members = []
    for text in _LIST_MEMBER.findall(value):
        name, *parameters = _PARAMETER.findall(text) or [""]
        pairs = (parameter.partition("=") for parameter in parameters)
        values = {key.strip().lower(): text.replace('"', "").strip() for key, _, text in pairs}
        if name := name.replace('"', "").strip():
            members.append(_Member(name, values))
    return members


def _last_member(headers: Mapping[str, str], name: str) -> _Member | None:
    members = _members(headers.get(name, ""))
    return members[-1] if members else None


def _status(headers: Mapping[str, str]) -> CacheStatus | None:
    if (member := _last_member(headers, "cache-status")) and (status := _standard_status(member.parameters)):
        return status
    for name in _WORD_HEADERS:
        if (member := _last_member(headers, name)) and (status := _status_in(member.name.partition(" ")[0])):
            return status
    for metric in _members(headers.get("server-timing", "")):
        if _CACHE_METRIC.fullmatch(metric.name):
            return _status_in(metric.parameters.get("desc") or metric.name.rpartition("-")[2])
    # Only a cache adds an age. An age of 0 can be a hit or a miss.
    if re.fullmatch(r"0*[1-9]\d*", headers.get("age", "").strip(), re.ASCII):
        return "hit"
    return None


def _standard_status(parameters: Mapping[str, str]) -> CacheStatus | None:
    """Interprets the parameters of Cache-Status, as RFC 9211 defines them."""
    if parameters.get("hit", "?0") != "?0":
        return "stale" if parameters.get("ttl", "").startswith("-") else "hit"
    if "fwd" not in parameters:
        return None
    if parameters.get("fwd-status") == "304":
        return "revalidated"
    return "bypass" if parameters["fwd"] in ("bypass", "method") else "miss"


def _status_in(word: str) -> CacheStatus | None:
    plain = word.lower().replace("_", "")
    return next((status for part, status in _STATUS_WORDS if part in plain), None)


def _pop(headers: Mapping[str, str]) -> str | None:
    """Returns the point of presence, or else the name of the server that a standard header gives."""
    names = [headers.get("x-amz-cf-pop", ""), headers.get("cf-ray", "").partition("-")[2]]
    timings = _members(headers.get("server-timing", ""))
    names += [metric.parameters.get("desc", "") for metric in timings if metric.name == _POP_METRIC]
    # Fastly's servers have names such as cache-fra19120-FRA.
    if (server := _last_member(headers, "x-served-by")) and server.name.startswith("cache-"):
        names.append(server.name.rpartition("-")[2])
    for header in ("cmsd-dynamic", "cache-status"):
        if member := _last_member(headers, header):
            names.append(member.name.replace(" ", "-"))
    return next((name.strip() for name in names if _NAME.fullmatch(name.strip())), None)
