"""What gets a visit past a login, a proxy or a private certificate. None of it is ever stored."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from collector.cookies import Cookie, read_cookies
from collector.errors import PlanError

_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:\s*([^\r\n\x00]*?)\s*", re.ASCII)
_BROWSERS_OWN_HEADERS = {
    "connection",
    "content-length",
    "host",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
}


@dataclass(frozen=True, repr=False)
class Access:
    """`headers` go to the measured URL's host and to `header_hosts` only: a page also calls on strangers."""

    headers: tuple[tuple[str, str], ...] = ()
    header_hosts: tuple[str, ...] = ()
    cookies: tuple[Cookie, ...] = ()
    proxy: SplitResult | None = None
    insecure: bool = False


def make_access(
    headers: Sequence[str] = (),
    header_hosts: Sequence[str] = (),
    cookie_file: Path | None = None,
    proxy: str | None = None,
    *,
    insecure: bool = False,
) -> Access:
    for host in header_hosts:
        if not re.fullmatch(r"(\*\.)?[\w.-]+", host):
            raise PlanError(f"a header host is a name such as cdn.example.com or *.example.com, not {host!r}")
    return Access(
        tuple(_header(text, number) for number, text in enumerate(headers, start=1)),
        tuple(host.lower() for host in header_hosts),
        read_cookies(cookie_file) if cookie_file else (),
        _proxy(proxy) if proxy else None,
        insecure,
    )


def _header(text: str, number: int) -> tuple[str, str]:
    """Messages leave the text out, because it may be a secret."""
    found = _HEADER.fullmatch(text)
    if found is None:
        raise PlanError(f"header {number} is not one line of the form 'Name: value'")
    if found[1].lower() in _BROWSERS_OWN_HEADERS or found[1].lower().startswith("proxy-"):
        raise PlanError(f"the browser sets the {found[1]} header itself")
    return found[1], found[2]


def _proxy(text: str) -> SplitResult:
    try:
        proxy = urlsplit(text if "://" in text else f"http://{text}")
        complete = proxy.port and re.fullmatch(r"[\w.:-]+", proxy.hostname or "")
    except ValueError:
        complete = None
    if not complete or proxy.scheme not in ("http", "https", "socks4", "socks5"):
        raise PlanError("the proxy must be like http://host:3128, with http, https, socks4 or socks5")
    if proxy.username and proxy.scheme.startswith("socks"):
        raise PlanError("the browser cannot log in to a SOCKS proxy")
    return proxy
