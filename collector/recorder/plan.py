"""Checks what a user asks to measure, and turns it into a `Plan`."""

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
_MIN_DISPLAY_PX = 144
_MAX_DISPLAY_PX = 7680
# Control characters, lone surrogates, and the range in which Selenium keeps its special keys.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\ue05d]")
# For each player, the kinds of address that it cannot play.
_UNPLAYABLE_ROLES: dict[str | None, tuple[str, ...]] = {
    "native": ("dash",),
    "hlsjs": ("dash", "media"),
    "dashjs": ("hls", "media"),
}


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
    """Checks the options of one measurement, and returns its plan.

    Args:
        url: A page with a video, a manifest or a media file.
        seconds: How long to watch, from the video's first frame and without its ads.
        timeout_s: How long to wait for the video to start.
        display: The screen's size in pixels, as WIDTHxHEIGHT.
        device: "pc" or "mobile".
        player: Which of `PLAYERS` plays a manifest or a media file. The default depends on the format.
        user_agent: Replaces the browser's own User-Agent header.
        search: The title of a video to search for, starting from the page at `url`.
        target: A name for what is measured. The default is the redacted URL, plus any search title.
        probe: A name for where it is measured from. By default it is this machine's host name.
        inline: Whether to leave the player at its size in the page, and not put it in full screen.

    Raises:
        PlanError: An option is out of range or malformed, or does not suit the URL.
    """
    url = url.strip()
    _check_url(url)
    if not 2 <= seconds <= MAX_SECONDS:
        raise PlanError(f"seconds must be from 2 to {MAX_SECONDS}, not {seconds:g}")
    if not 1 <= timeout_s <= MAX_TIMEOUT_S:
        raise PlanError(f"the timeout must be from 1 to {MAX_TIMEOUT_S} s, not {timeout_s:g}")
    if player not in (None, *PLAYERS):
        raise PlanError(f"the player must be one of {', '.join(PLAYERS)}, not {player!r}")
    width, height = _parse_display(display)
    if device not in ("pc", "mobile"):
        raise PlanError(f"the device must be pc or mobile, not {device!r}")
    for name, text in {"user agent": user_agent, "search": search, "target": target, "probe": probe}.items():
        if text is not None and not _is_one_line(text):
            raise PlanError(f"the {name} must be one line of text")
    if role_of(url) in _UNPLAYABLE_ROLES.get(player, ()):
        raise PlanError(f"the player {player} cannot play this kind of address")
    if search and role_of(url) != "other":
        raise PlanError("a search starts from a site's page, not from a media address")
    return Plan(
        url=url,
        target=target or _default_target(url, search),
        probe=probe or socket.gethostname(),
        seconds=seconds,
        timeout_s=timeout_s,
        display_width=width,
        display_height=height,
        device="mobile" if device == "mobile" else "pc",
        player=player,
        user_agent=user_agent,
        search=search.strip() if search else None,
        inline=inline,
    )


def _check_url(url: str) -> None:
    if len(url) > MAX_URL_LENGTH:
        raise PlanError(f"the URL has {len(url)} characters, and the limit is {MAX_URL_LENGTH}")
    if not url.lower().startswith(("http://", "https://")):
        raise PlanError("the URL must start with http:// or https://; a local file needs a web server")
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 - reading it raises ValueError if the port is invalid
        url.encode()  # This raises on a lone surrogate.
    except ValueError as error:
        raise PlanError(f"the URL is malformed: {error}") from error
    if not parts.hostname or re.search(r"[\s<>^|%\\]", parts.hostname):
        raise PlanError("the URL has no valid host name")


def _parse_display(display: str) -> tuple[int, int]:
    if match := re.fullmatch(r"\s*(\d{1,5})\s*[xX\u00d7]\s*(\d{1,5})\s*", display):
        width, height = int(match[1]), int(match[2])
        if all(_MIN_DISPLAY_PX <= side <= _MAX_DISPLAY_PX for side in (width, height)):
            return width, height
    raise PlanError(
        f"the display must be like 1920x1080, with sides from {_MIN_DISPLAY_PX} to {_MAX_DISPLAY_PX}, "
        f"not {display!r}"
    )


def _is_one_line(text: str) -> bool:
    return bool(text.strip()) and len(text) <= MAX_URL_LENGTH and not _UNPRINTABLE.search(text)


def _default_target(url: str, search: str | None) -> str:
    return f"{redact_url(url)} ({search})" if search else redact_url(url)
