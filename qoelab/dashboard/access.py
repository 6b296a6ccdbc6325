"""Who may read the dashboard."""

import base64
import hmac
import ipaddress
import re
from collections.abc import Mapping

from starlette.responses import PlainTextResponse, Response

from storage.errors import InputError

LEAST_TOKEN = 16
# Plotly writes styles of its own. No script runs but those that we serve.
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline';"
    " img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def check_exposure(host: str, token: str | None) -> None:
    if token and not re.fullmatch(rf"[!-~]{{{LEAST_TOKEN},}}", token):
        raise InputError(f"the token needs at least {LEAST_TOKEN} characters, in ASCII and without spaces")
    if not token and not _is_loopback(host):
        raise InputError(f"others could read the store at {host!r}, so it needs a token: set QOELAB_TOKEN")


def refusal(headers: Mapping[str, str], token: str | None) -> Response | None:
    """Without a token, a web page could point a name of its own at this machine and read it."""
    if token:
        if hmac.compare_digest(_offered(headers.get("authorization", "")), token.encode()):
            return None
        ask = {"WWW-Authenticate": 'Basic realm="qoelab"'}
        return PlainTextResponse("Give the token as the password, or as a bearer token.", 401, ask)
    named = re.fullmatch(r"(?:\[(.*)\]|([^:]*))(?::\d+)?", headers.get("host", ""))
    if named and _is_loopback(named[1] or named[2] or ""):
        return None
    return PlainTextResponse("Without a token, this answers only as localhost.", 400)


def _offered(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() != "basic":
        return value.strip().encode() if scheme.lower() == "bearer" else b""
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""


def _is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
