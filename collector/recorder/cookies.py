"""Reads a Netscape cookies.txt file.

`http.cookiejar` refuses what exporters commonly write (no first line, a domain without its leading dot),
and quotes the cookie in its error.
"""

import re
import time
from pathlib import Path
from typing import NamedTuple

from collector.errors import PlanError
from storage.files.reading import explained, read_text

MAX_BYTES = 5_000_000
_HTTP_ONLY = "#HttpOnly_"
_LINE = re.compile(
    r" *\.?([\w.:\[\]-]+)\t(true|false)\t([^\t]*)\t(true|false)"
    r"\t(-?\d{1,20}(?:\.\d*)?|)\t([^\t]*)(?:\t([^\t]*)\t*)?",
    re.IGNORECASE,
)
# Some exporters put spaces between the fields, and so does pasting. Then only the value can hold one.
_SPACED_LINE = re.compile(
    r"\s*\.?([\w.:\[\]-]+)\s+(true|false)\s+(/\S*)\s+(true|false)"
    r"\s+(-?\d{1,20}(?:\.\d*)?)\s+(\S+)(?:\s++([^\t]*)\t*)?",
    re.IGNORECASE,
)


class Cookie(NamedTuple):
    host: str
    subdomains: bool
    path: str
    secure: bool
    http_only: bool
    name: str
    value: str


def read_cookies(file: Path) -> tuple[Cookie, ...]:
    with explained(f"the cookie file {file}", PlanError):
        lines = read_text(file, MAX_BYTES).split("\n")
    cookies = []
    for number, line in enumerate(lines, start=1):
        text = line.removeprefix(_HTTP_ONLY)
        if not text.strip() or text.startswith("#"):
            continue
        if not (found := _LINE.fullmatch(text) or _SPACED_LINE.fullmatch(text)):
            raise PlanError(f"{file} is not a cookies.txt file: line {number} lacks a cookie's seven fields")
        host, subdomains, path, secure, expires, name, value = found.groups("")
        # A session cookie has no expiry, or 0 or -1.
        if not 0 < float(expires or 0) < time.time():
            flags = subdomains.lower() == "true", secure.lower() == "true"
            cookies.append(
                Cookie(host, flags[0], path or "/", flags[1], text != line, name.strip(), value.strip())
            )
    if not cookies:
        raise PlanError(f"the cookie file {file} holds no cookie that has not expired")
    return tuple(cookies)
