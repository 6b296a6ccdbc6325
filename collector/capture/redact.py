"""Removes credentials and signed tokens from URLs, headers and messages.

Token schemes are too many to list, so the rule is the other way round: a header is kept only where it
is known to be harmless, and a query value only where both its name and its shape are.
"""

import hashlib
import re
from collections.abc import Mapping
from urllib.parse import unquote_plus, urlsplit, urlunsplit

MARK = "REDACTED"

_SECRET_NAME = re.compile(
    r"token|sig(?!ht)|auth|key|secret|pass|pwd|cred|sess|hmac|hash|policy|jwt|ticket|nonce|cookie|hdnt|md5"
    r"|secur|licen|access|bearer|csrf|xsrf|otp|mail|user|login"
    r"|^(code|h|k|pin|psid|pw|s|sas|sec|sid|st|state|t[ko]k?n?|uid)$",
    re.IGNORECASE,
)
# A word has no capital in its middle, which next to every random string has.
_WORD = r"(?:[^\W\d_][^\W\d_A-Z]{0,19}|[A-Z]{2,8})\d{0,4}"
_PLAIN_VALUE = re.compile(
    r"[\w.-]{0,12}"  # too short to be a signature: a video's id, a quality
    r"|\d{1,13}([-.,:x]\d{1,13})*"  # numbers, byte ranges, sizes
    rf"|{_WORD}([ _.,/-]({_WORD}|\d{{1,4}}[a-z]?))*"
)
_CONTENT_ID_NAMES = {"v", "video", "video_id", "videoid", "vid", "list"}
_JWT = re.compile(r"eyJ[\w-]{6,}=*\.[\w-]{6,}=*\.[\w-]*")
_OPAQUE = re.compile(r"[A-Za-z0-9+%]{13,}|[\w+%-]{20,}")
# Wowza and others put a base64 token into the file's name.
_BASE64_IN_NAME = re.compile(
    r"(?<![A-Za-z0-9+%])(?=[^._-]*[a-z])(?=[^._-]*[A-Z])[A-Za-z0-9+%]{20,}=*(?=.*\.\w{2,4}$)"
)
_ASSIGNMENT = re.compile(r"([^=~;,&]+)=([^~;,&]*)")
_URL_IN_TEXT = re.compile(r"https?://[^\s\"'<>]+|\?[\w-]+=[^\s\"'<>]+")

_URL_HEADERS = {"content-location", "location", "origin", "referer"}
_HARMLESS_HEADERS = {
    "accept", "accept-encoding", "accept-language", "accept-ranges", "access-control-allow-origin", "age",
    "cache-control", "cache-status", "cf-cache-status", "connection", "content-encoding", "content-length",
    "content-range", "content-type", "date", "expires", "host", "last-modified", "range", "retry-after",
    "server", "transfer-encoding", "user-agent", "vary", "via", "x-amz-cf-pop", "x-cache", "x-cache-hits",
    "x-served-by",
}  # fmt: skip


def redact_url(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return MARK
    if parts.scheme not in ("http", "https", ""):
        return f"{parts.scheme}:"
    host = parts.netloc.rpartition("@")[2]
    return urlunsplit((parts.scheme, host, _path(parts.path), _query(parts.query), _fragment(parts.fragment)))


def redact_text(text: str) -> str:
    return _JWT.sub(MARK, _URL_IN_TEXT.sub(lambda url: redact_url(url[0]), text))


def redact_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        name: redact_url(value) if name.lower() in _URL_HEADERS else value
        for name, value in headers.items()
        if name.lower() in _URL_HEADERS | _HARMLESS_HEADERS
    }


def _hidden(value: str) -> str:
    """A long value leaves a short digest, too little to recover it, so that distinct URLs stay distinct."""
    return f"{MARK}-{hashlib.sha256(value.encode(errors='replace')).hexdigest()[:6]}"


def _value(name: str, value: str) -> str:
    name, text = unquote_plus(name), unquote_plus(value)
    if not value or value.startswith(MARK):
        return value
    if _SECRET_NAME.search(name):
        return MARK
    if len(text) <= 200 and _PLAIN_VALUE.fullmatch(text):
        return value
    if name.lower() in _CONTENT_ID_NAMES and re.fullmatch(r"[\w-]{1,40}", text):
        return value
    return _hidden(value)


def _query(query: str) -> str:
    pairs = []
    for pair in query.split("&") if query else ():
        name, equals, value = pair.partition("=")
        if len(name) > 40 or _is_opaque(name):  # a bare token, perhaps with base64's padding
            pairs.append(_hidden(pair))
        else:
            pairs.append(f"{name}={_value(name, value)}" if equals else _value("", name))
    return "&".join(pairs)


def _fragment(fragment: str) -> str:
    """Single-page sites keep their route here, and OAuth its tokens."""
    if not fragment.startswith(("/", "!/")):
        return _query(fragment)
    route, mark, query = fragment.partition("?")
    return _path(route) + mark + _query(query)


def _path(path: str) -> str:
    steps = path.split("/")
    kept = []
    for index, step in enumerate(steps):
        is_file = not any(steps[index + 1 :])
        # Some hosts write their query as /name/value/.
        follows_name = index > 0 and re.fullmatch(
            r"(?i)l?sig|signature|token|auth|key|hmac", steps[index - 1]
        )
        if is_file and MARK not in step and len(step) <= 1000 and not _JWT.search(step):
            step = _BASE64_IN_NAME.sub(lambda token: _hidden(token[0]), step)
        if step.startswith(MARK):
            kept.append(step)
        elif follows_name and not is_file:
            kept.append(MARK)
        elif "==" in step:
            kept.append(_hidden(step))
        elif "=" in step.rstrip("=") or "%3d" in step.lower():
            kept.append(_hidden(step) if "=" not in step else _assignments(step))
        elif _JWT.search(step) or (_is_opaque(step) and (not is_file or len(step) > 64)):
            kept.append(_hidden(step) + "".join(re.findall(r"\.\w{2,4}$", step)))
        else:
            kept.append(step)
    return "/".join(kept)


def _assignments(step: str) -> str:
    """Akamai's `exp=…~acl=…~hmac=…` and Java's `;jsessionid=…`."""
    return _ASSIGNMENT.sub(lambda pair: _query(pair[0]), step)


def _is_opaque(text: str) -> bool:
    """Whether `text` holds a long run of random-looking characters."""
    if text.startswith(MARK):
        return False
    return any(not _PLAIN_VALUE.fullmatch(unquote_plus(run)[:200]) for run in _OPAQUE.findall(text))
