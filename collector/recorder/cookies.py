"""Reads a Netscape cookies.txt file.

`http.cookiejar` is not used. It rejects what exporters commonly write (no header line, a domain without its
leading dot), and its error message would reveal the cookie.
"""

import re
import time
from pathlib import Path
from typing import NamedTuple

from collector.errors import PlanError
from storage.files.reading import explain_errors, read_text

MAX_BYTES = 5_000_000
_HTTP_ONLY_PREFIX = "#HttpOnly_"
# The seven fields: host, subdomains, path, secure, expiry, name and value.
_TABBED_LINE = re.compile(
    r" *\.?([\w.:\[\]-]+)\t(true|false)\t([^\t]*)\t(true|false)"
    r"\t(-?\d{1,20}(?:\.\d*)?|)\t([^\t]*)(?:\t([^\t]*)\t*)?",
    re.IGNORECASE,
)
# Some exporters put spaces between the fields, and so does pasting. Then only the value can hold a space.
_SPACED_LINE = re.compile(
    r"\s*\.?([\w.:\[\]-]+)\s+(true|false)\s+(/\S*)\s+(true|false)"
    r"\s+(-?\d{1,20}(?:\.\d*)?)\s+(\S+)(?:\s++([^\t]*)\t*)?",
    re.IGNORECASE,
)


class Cookie(NamedTuple):
    """Holds one line of the file. `subdomains` says whether the subdomains of `host` get the cookie too."""

    host: str
    subdomains: bool
    path: str
    secure: bool
    http_only: bool
    name: str
    value: str


def read_cookies(file: Path) -> tuple[Cookie, ...]:
    """Returns the file's cookies that have not expired.

    Raises:
        PlanError: The file cannot be read, has a malformed line, or holds no unexpired cookie.
    """
    with explain_errors(f"the cookie file {file}", PlanError):
        lines = read_text(file, MAX_BYTES).split("\n")
    cookies = []
    for number, line in enumerate(lines, start=1):
        text = line.removeprefix(_HTTP_ONLY_PREFIX)
        if not text.strip() or text.startswith("#"):
            continue
        match = _TABBED_LINE.fullmatch(text) or _SPACED_LINE.fullmatch(text)
        if match is None:
            raise PlanError(f"{file} is not a cookies.txt file: line {number} lacks a cookie's seven fields")
        host, subdomains, path, secure, expiry, name, value = match.groups("")
        if _has_expired(expiry):
            continue
        cookies.append(
            Cookie(
                host=host,
                subdomains=subdomains.lower() == "true",
                path=path or "/",
                secure=secure.lower() == "true",
                http_only=line.startswith(_HTTP_ONLY_PREFIX),
                name=name.strip(),
                value=value.strip(),
            )
        )
    if not cookies:
        raise PlanError(f"the cookie file {file} holds no cookie that has not expired")
    return tuple(cookies)


def _has_expired(expiry: str) -> bool:
    # A cookie that lasts until the browser closes has an empty expiry, or 0 or -1.
    return 0 < float(expiry or 0) < time.time()
