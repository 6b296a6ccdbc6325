"""Removes secrets and personal data from a recording's HAR, which is its log of HTTP requests.

Requests for the page and its media keep their URLs, with the secrets hidden. All other requests are
"reduced": their URL is cut down to its host, and they keep only a few headers.
"""

from typing import Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from collector.derive.network.cache_headers import without_identifiers
from collector.derive.network.downloads import entry_role
from storage.recording import Har, Recording
from storage.redaction.marked import Secrets
from storage.redaction.texts import HARMLESS_HEADERS, TRIMMED_HEADERS, URL_HEADERS
from storage.redaction.urls import host_only_url

HarEntry = dict[str, Any]
HarHeaders = list[dict[str, str]]

_FULL_HEADERS = URL_HEADERS | HARMLESS_HEADERS | TRIMMED_HEADERS
_REDUCED_HEADERS = frozenset({"content-encoding", "content-length", "content-type", "host", "location"})
# These hold sizes and types, which an importer needs and which say nothing of the viewer.
_TECHNICAL_HEADERS = frozenset({"age", "content-length", "content-range", "content-type", "range"})


def clean_har(recording: Recording, secrets: Secrets) -> Har:
    """Returns the recording's HAR with the same entries in the same order, each cleaned or reduced."""
    log = recording.har["log"]
    kept_urls = _media_urls(recording, secrets) | _page_urls(recording, secrets)
    cleaner = _EntryCleaner(kept_urls, secrets)
    pages = [page | {"title": secrets.clean_page_text(page["title"])} for page in log["pages"]]
    return recording.har | {
        "log": log | {"pages": pages, "entries": list(map(cleaner.clean, log["entries"]))}
    }


def _media_urls(recording: Recording, secrets: Secrets) -> set[str]:
    """Returns the cleaned URLs of the manifests, keys and media, and of the redirects to those."""
    urls = {secrets.clean_url(video.source) for video in recording.videos if video.source}
    imported_media = set()
    if recording.imported:
        imported_media = {request.entry for request in recording.imported.requests}
    # The entries are read backwards, so that a redirect's target is in `urls` before the redirect is checked.
    for index, entry in reversed(list(enumerate(recording.har["log"]["entries"]))):
        url, redirect = entry["request"]["url"], entry["response"]["redirectURL"]
        leads_to_media = bool(redirect) and secrets.clean_url(_absolute(redirect, url)) in urls
        if entry_role(entry) != "other" or index in imported_media or leads_to_media:
            urls.add(secrets.clean_url(url))
    return urls


def _page_urls(recording: Recording, secrets: Secrets) -> set[str]:
    """Returns the cleaned URLs of the page: as requested, after HTTP redirects, and at the session's end."""
    urls = [recording.plan.url, recording.page_url or recording.plan.url]
    for entry in recording.har["log"]["entries"]:
        if entry["_resourceType"] == "document" and not entry["response"]["redirectURL"]:
            urls.append(entry["request"]["url"])
            break
    return {secrets.clean_url(url.partition("#")[0]) for url in urls}


class _EntryCleaner:
    """Cleans the entries whose URL is among `kept_urls`, and reduces all others."""

    def __init__(self, kept_urls: set[str], secrets: Secrets) -> None:
        self._kept_urls = kept_urls
        self._secrets = secrets

    def clean(self, entry: HarEntry) -> HarEntry:
        """Returns a cleaned copy of the entry, with its sizes and timings as they were."""
        request, response = dict(entry["request"]), dict(entry["response"])
        raw_url = request["url"]
        is_kept = self._secrets.clean_url(raw_url) in self._kept_urls
        for message in (request, response):
            message["headers"] = self._headers(message["headers"], raw_url, is_kept=is_kept)
        request["url"] = self._url(raw_url)
        query = parse_qsl(urlsplit(request["url"]).query, keep_blank_values=True)
        request["queryString"] = [{"name": name, "value": value} for name, value in query]
        response["statusText"] = self._secrets.clean_page_text(response["statusText"])
        if response["redirectURL"]:
            response["redirectURL"] = self._url(_absolute(response["redirectURL"], raw_url))

        cleaned = entry | {"request": request, "response": response}
        if entry["_error"]:
            cleaned["_error"] = self._secrets.clean_page_text(entry["_error"])
        # Cleaning can remove the file extension from which the role was guessed. The role is then stored.
        if entry_role(cleaned) != entry_role(entry):
            cleaned["_role"] = entry_role(entry)
        return cleaned

    def _url(self, url: str) -> str:
        cleaned = self._secrets.clean_url(url)
        if cleaned in self._kept_urls:
            return cleaned
        return host_only_url(cleaned)

    def _headers(self, headers: HarHeaders, request_url: str, *, is_kept: bool) -> HarHeaders:
        kept_names = _FULL_HEADERS if is_kept else _REDUCED_HEADERS
        return [
            header | {"value": self._header_value(header["name"].lower(), header["value"], request_url)}
            for header in headers
            if header["name"].lower() in kept_names
        ]

    def _header_value(self, name: str, value: str, request_url: str) -> str:
        if name == "host":
            return self._secrets.hide_in_host(value.rpartition("@")[2])
        if name == "origin":
            return self._secrets.clean_url(value)
        if name in URL_HEADERS:
            return self._url(_absolute(value, request_url))
        if name in _TECHNICAL_HEADERS:
            return value
        return self._secrets.hide(without_identifiers(name, value))


def _absolute(url: str, base: str) -> str:
    try:
        return urljoin(base, url)
    except ValueError:
        return url
