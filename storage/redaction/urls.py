"""Removes credentials, signed tokens and personal data from a URL.

Token schemes are too many to list, so the rule is the other way round: a value is kept only where both
its name and its shape are harmless. Cleaning a URL a second time changes nothing.

A step is a part of the URL's path between two slashes.
"""

import re
from urllib.parse import parse_qsl, unquote, unquote_plus, urlsplit, urlunsplit

from storage.redaction.digests import MARK, PLACEHOLDER, placeholder, rekeyed, unkeyed_placeholder
from storage.redaction.iptv import login_spans
from storage.redaction.shapes import (
    JWT,
    PERSONAL,
    has_random_run,
    is_mostly_words,
    is_named_secret,
    is_ordinary,
)

FILE_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,3}$")

_CONTENT_ID_NAMES = {"v", "video", "video_id", "videoid", "vid", "list"}
_UNGUESSABLE = re.compile(r"[A-Za-z0-9_-]{20,}")
# Wowza and others put a base64 token into the file's name.
_BASE64_IN_NAME = re.compile(
    r"(?<![A-Za-z0-9+%])(?=[^._-]*[a-z])(?=[^._-]*[A-Z])[A-Za-z0-9+%]{20,}=*(?=.*\.\w{2,4}$)"
)
_ASSIGNMENT = re.compile(r"([^=~;,&]+)=([^~;,&]*)")
# Some hosts write their query as /name/value/.
_NAME_IN_PATH = re.compile(
    r"l?sig|signature|(access_?)?token|auth|(api_?)?key|hmac|pass(word|wd)?|pwd|secret", re.IGNORECASE
)
_NETWORK_SCHEMES = ("", "http", "https", "ws", "wss", "rtsp", "rtmp", "rtmps")
_MIN_CHANGES_OF_KIND = 8
_MAX_NAME_LENGTH = 40
_MAX_FILE_NAME_LENGTH = 64
_MAX_STEP_LENGTH = 1000


def redact_url(url: str) -> str:
    """Returns the URL with a placeholder for each secret. Of a data: or blob: URL only the scheme stays."""
    try:
        parts = urlsplit(rekeyed(url))
    except ValueError:
        return MARK
    if parts.scheme not in _NETWORK_SCHEMES:
        return f"{parts.scheme}:"
    host = parts.netloc.rpartition("@")[2]
    return urlunsplit(
        (
            parts.scheme,
            host,
            _clean_path(parts.path),
            _clean_query(parts.query),
            _clean_fragment(parts.fragment),
        )
    )


def host_only_url(url: str) -> str:
    """Returns the URL with one placeholder for all that follows its host."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return MARK
    rest = urlunsplit(("", "", parts.path.removeprefix("/"), parts.query, ""))
    if rest and not PLACEHOLDER.fullmatch(rest):
        rest = placeholder(rest)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], f"/{rest}", "", ""))


def login_in(url: str) -> list[str]:
    """Returns the user name and password that a URL holds, so that they can be hidden elsewhere too."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return []
    values = [parts.password, *(parts.path[start:end] for start, end in login_spans(parts.path))]
    login_names = _login_names(parts.query)
    values += [value for name, value in parse_qsl(parts.query) if name in login_names]
    return [unquote(value) for value in values if value and MARK not in value]


def _hidden(value: str) -> str:
    if PLACEHOLDER.fullmatch(value):
        return value
    return placeholder(value)


def _hidden_id(value: str) -> str:
    """Hides a value that only looks random, and may be the id of a video that other probes measure too."""
    # The unkeyed placeholder is the same on all probes, but is safe only for a value that cannot be guessed.
    # A long phrase or serial number can be. It is recognised by having few switches between digits, lower
    # case and upper case.
    changes = len(re.findall(r"\d+|[a-z]+|[A-Z]+", value))
    if _UNGUESSABLE.fullmatch(value) and changes >= _MIN_CHANGES_OF_KIND and MARK not in value:
        return unkeyed_placeholder(value)
    return _hidden(value)


def _clean_query(query: str) -> str:
    if not query:
        return query
    login_names = _login_names(query)
    pairs = []
    for pair in query.split("&"):
        name, equals, value = pair.partition("=")
        # What stands before the first = may be a bare token with base64's padding.
        if len(name) > _MAX_NAME_LENGTH or has_random_run(name) or PERSONAL.search(unquote(name)):
            pairs.append(_hidden_id(pair))
        elif name in login_names and value:
            pairs.append(f"{name}={_hidden(value)}")
        elif equals:
            pairs.append(f"{name}={_clean_value(name, value)}")
        else:
            pairs.append(_clean_value("", name))
    return "&".join(pairs)


def _login_names(query: str) -> set[str]:
    """Returns the names under which the query may hold a login. `u` and `p` count only if both occur."""
    names = {pair.partition("=")[0] for pair in query.split("&")}
    if {"u", "p"} <= names:
        return {"u", "p"}
    return names & {"username", "password"}


def _clean_value(name: str, value: str) -> str:
    name, text = unquote_plus(name), unquote_plus(value)
    if not value:
        return value
    if is_named_secret(name, text) or PERSONAL.search(text):
        return _hidden(value)
    if is_ordinary(text) or re.fullmatch(r"\d{1,5}x\d{1,5}", text):
        return value
    if name.lower() in _CONTENT_ID_NAMES and re.fullmatch(r"[\w-]{1,40}", text):
        return value
    return _hidden_id(value)


def _clean_fragment(fragment: str) -> str:
    """Cleans a fragment, where single-page sites keep their route and OAuth its tokens."""
    if not fragment.startswith(("/", "!/")):
        return _clean_query(fragment)
    route, mark, query = fragment.partition("?")
    return _clean_path(route) + mark + _clean_query(query)


def _clean_path(path: str) -> str:
    for start, end in reversed(login_spans(path)):
        path = path[:start] + _hidden(path[start:end]) + path[end:]
    steps = path.split("/")
    last = path.rstrip("/").count("/")
    cleaned = []
    for index, step in enumerate(steps):
        is_last = index == last
        follows_name = index > 0 and _NAME_IN_PATH.fullmatch(steps[index - 1])
        if step and follows_name and not (is_last and FILE_SUFFIX.search(step)):
            cleaned.append(_hidden(step))
        else:
            cleaned.append(_clean_step(step, is_last=is_last))
    return "/".join(cleaned)


def _clean_step(step: str, *, is_last: bool) -> str:
    """Cleans one step of a path. The last one usually names the video, so more of it is kept."""
    if len(step) > _MAX_STEP_LENGTH:
        return _hidden(step)
    suffix = "".join(FILE_SUFFIX.findall(step)) if is_last else ""
    if JWT.search(step):
        return _hidden(step) + suffix
    if is_last:
        step = _BASE64_IN_NAME.sub(lambda run: run[0] if is_mostly_words(run[0]) else _hidden(run[0]), step)
    if "==" in step or "%3d" in step.lower():
        return _hidden(step) + suffix
    if "=" in step.rstrip("="):
        step = _ASSIGNMENT.sub(_clean_assignment, step.removesuffix(suffix)) + suffix
    elif has_random_run(step) and (not is_last or len(step) > _MAX_FILE_NAME_LENGTH):
        return _hidden_id(step) + suffix
    if PERSONAL.search(unquote(step)):
        return _hidden(step)
    return step


def _clean_assignment(pair: re.Match[str]) -> str:
    """Cleans a pair of Akamai's `exp=…~acl=…~hmac=…` or Java's `;jsessionid=…`."""
    name, value = pair.groups()
    # Unified Streaming chains its tracks: x-audio_eng=128002-video_eng=1001000-3.ts.
    is_track_chain = re.fullmatch(r"[\d-]+(-(audio|video|text)[\w-]*=[\d-]+)*", value)
    if is_track_chain and re.search("audio|video|text", name):
        return pair[0]
    return _clean_query(pair[0])
