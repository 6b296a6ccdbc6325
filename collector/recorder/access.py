"""What gets a visit past a login, a proxy or a private certificate. None of it is ever stored."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from collector.errors import PlanError
from collector.recorder.cookies import Cookie, read_cookies
from storage.redaction.shapes import is_named_secret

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
    """The logins of one target.

    Attributes:
        headers: These go only to the measured URL's host and to `header_hosts`, as a page also calls others.
        secrets: Values that must not be stored, wherever they turn up.
    """

    headers: tuple[tuple[str, str], ...] = ()
    header_hosts: tuple[str, ...] = ()
    cookies: tuple[Cookie, ...] = ()
    proxy: SplitResult | None = None
    insecure: bool = False
    secrets: tuple[str, ...] = ()


def make_access(
    headers: Sequence[str] = (),
    header_hosts: Sequence[str] = (),
    cookie_file: Path | None = None,
    proxy: str | None = None,
    *,
    insecure: bool = False,
    secrets: Sequence[str] = (),
) -> Access:
    """Checks what the user gave. The value of a header such as Authorization joins the marked `secrets`."""
    for host in header_hosts:
        if not re.fullmatch(r"(\*\.)?[\w.-]+", host):
            raise PlanError(f"a header host is a name such as cdn.example.com or *.example.com, not {host!r}")
    pairs = tuple(_header(text, number) for number, text in enumerate(headers, start=1))
    credentials = [value.rpartition(" ")[2] for name, value in pairs if is_named_secret(name, value)]
    return Access(
        pairs,
        tuple(host.lower() for host in header_hosts),
        read_cookies(cookie_file) if cookie_file else (),
        _proxy(proxy) if proxy else None,
        insecure,
        (*secrets, *(value for value in credentials if not value.isalpha())),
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
