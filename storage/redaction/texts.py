"""Removes credentials and personal data from messages, from a page's words and from headers."""

import re
from collections.abc import Callable

from storage.redaction.digests import MARK, PLACEHOLDER
from storage.redaction.shapes import JWT, PERSONAL, is_named_secret, is_ordinary
from storage.redaction.urls import redact_url

URL_IN_TEXT = re.compile(r"((?:https?|wss?|rtsp|rtmps?)://[^\s\"'<>]+|\?[\w-]+=[^\s\"'<>]+)")

# These lists are in lower case. Every other header is left out.
URL_HEADERS = frozenset({"content-location", "location", "origin", "referer"})
HARMLESS_HEADERS = frozenset({
    "accept", "accept-encoding", "accept-language", "accept-ranges", "access-control-allow-origin", "age",
    "cache-control", "cache-status", "cf-cache-status", "connection", "content-encoding", "content-length",
    "content-range", "content-type", "date", "expires", "host", "last-modified", "range", "retry-after",
    "server", "transfer-encoding", "user-agent", "vary", "via", "x-amz-cf-pop", "x-cache", "x-cache-hits",
    "x-cache-status", "x-served-by",
})  # fmt: skip
# These tell of a CDN's cache, but can also identify the request or the viewer. Only a part of each is kept.
TRIMMED_HEADERS = frozenset({"cf-ray", "cmsd-dynamic", "server-timing"})

_PATH = re.compile(r"(?<![\w/.])/[^\s\"'<>/]+/[^\s\"'<>]+")
_ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]{1,40})=([^\s\"'<>&,;]+)")
_LABELLED_SECRET = re.compile(
    r"(?i)\b(bearer |(?:password|token|api[ _-]?key|secret)\"?: ?\"?)(?=\S{0,99}\d)[^\s\"]{4,}"
)
_RANDOM_WORD = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)[A-Za-z0-9]{20,}")


def redact_text(text: str) -> str:
    """Cleans the URLs and tokens in a message of ours or of a library."""
    return _cleaned(text, lambda words: words)


def redact_page_text(text: str) -> str:
    """Cleans text that a measured page wrote or may have written, which can also hold personal data."""
    return _cleaned(text, _without_private_words)


def _cleaned(text: str, clean_words: Callable[[str], str]) -> str:
    # The pattern has one group, so `split` puts the URLs at the odd indexes.
    pieces = URL_IN_TEXT.split(text)
    pieces[1::2] = map(redact_url, pieces[1::2])
    pieces[::2] = (clean_words(JWT.sub(MARK, words)) for words in pieces[::2])
    return "".join(pieces)


def _without_private_words(words: str) -> str:
    words = _PATH.sub(lambda path: redact_url(path[0]), words)
    words = _ASSIGNMENT.sub(_clean_assignment, words)
    words = _LABELLED_SECRET.sub(rf"\g<1>{MARK}", words)
    words = PERSONAL.sub(MARK, words)
    return _RANDOM_WORD.sub(lambda word: word[0] if is_ordinary(word[0]) else MARK, words)


def _clean_assignment(pair: re.Match[str]) -> str:
    name, value = pair.groups()
    # In a URL, `code` may be a credential. In a message it is an error code, and is kept.
    if is_named_secret(name, value) and name.lower() != "code" and not PLACEHOLDER.match(value):
        return f"{name}={MARK}"
    return pair[0]
