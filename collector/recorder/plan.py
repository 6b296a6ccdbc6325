"""Checks what a user asks to measure."""

import re
import socket
from urllib.parse import urlsplit

from collector.errors import PlanError
from collector.media.roles import role_of
from collector.recorder.players.libraries import PLAYERS
from storage.recording import Plan
from storage.redaction.urls import redact_url

MAX_SECONDS = 3600
MAX_TIMEOUT_S = 600
MAX_URL_LENGTH = 8000
# Control characters, halves of characters, and the range in which Selenium keeps its special keys.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\ue05d]")
_CANNOT_PLAY: dict[str | None, tuple[str, ...]] = {
    "native": ("dash",),
    "hlsjs": ("dash", "media"),
    "dashjs": ("hls", "media"),
}
_DISPLAY_SIDES = range(144, 7681)


def make_plan(
    url: str,
    *,
    seconds: float = Plan.seconds,
    timeout_s: float = Plan.timeout_s,
    display: str = f"{Plan.display_width}x{Plan.display_height}",
    device: str = "pc",
    player: str | None = None,
    user_agent: str | None = None,
    search: str | None = None,
    target: str | None = None,
    probe: str | None = None,
    inline: bool = False,
) -> Plan:
    """`target` names what is measured (by default its URL), and `probe` from where (this machine's name)."""
    url = _checked_url(url.strip())
    if not 2 <= seconds <= MAX_SECONDS:
        raise PlanError(f"seconds must be from 2 to {MAX_SECONDS}, not {seconds:g}")
    if not 1 <= timeout_s <= MAX_TIMEOUT_S:
        raise PlanError(f"the timeout must be from 1 to {MAX_TIMEOUT_S} s, not {timeout_s:g}")
    if player not in (None, *PLAYERS):
        raise PlanError(f"the player must be one of {', '.join(PLAYERS)}, not {player!r}")
    size = re.fullmatch(r"\s*(\d{1,5})\s*[xX\u00d7]\s*(\d{1,5})\s*", display)
    if not size or any(int(side) not in _DISPLAY_SIDES for side in size.groups()):
        raise PlanError(f"the display must be like 1920x1080, with sides from 144 to 7680, not {display!r}")
    width, height = map(int, size.groups())
    if device not in ("pc", "mobile"):
        raise PlanError(f"the device must be pc or mobile, not {device!r}")
    for name, text in {"user agent": user_agent, "search": search, "target": target, "probe": probe}.items():
        if text is not None and not (
            text.strip() and len(text) <= MAX_URL_LENGTH and not _UNPRINTABLE.search(text)
        ):
            raise PlanError(f"the {name} must be one line of text")
    if role_of(url) in _CANNOT_PLAY.get(player, ()):
        raise PlanError(f"the player {player} cannot play this kind of address")
    if search and role_of(url) != "other":
        raise PlanError("a search starts from a site's page, not from a media address")
    return Plan(
        url=url,
        target=target or redact_url(url) + (f" ({search})" if search else ""),
        probe=probe or socket.gethostname(),
        seconds=seconds,
        timeout_s=timeout_s,
        display_width=width,
        display_height=height,
        device="mobile" if device == "mobile" else "pc",
        player=player,
        user_agent=user_agent,
        search=search and search.strip(),
        inline=inline,
    )


def _checked_url(url: str) -> str:
    if len(url) > MAX_URL_LENGTH:
        raise PlanError(f"the URL has {len(url)} characters, and the limit is {MAX_URL_LENGTH}")
    if not url.lower().startswith(("http://", "https://")):
        raise PlanError("the URL must start with http:// or https://; a local file needs a web server")
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 - reading it is what checks it
        url.encode()
    except ValueError as error:
        raise PlanError(f"the URL is malformed: {error}") from error
    if not parts.hostname or re.search(r"[\s<>^|%\\]", parts.hostname):
        raise PlanError("the URL has no valid host name")
    return url
