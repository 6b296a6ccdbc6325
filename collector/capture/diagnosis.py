"""Says why a video did not play, and whose fault that was."""

import re

from collector.capture.network_log import Exchange, NetworkLog
from collector.capture.page_log import Loading, PageLog
from collector.capture.redact import redact_text, redact_url
from storage.recording import Fault

_PROBE_NETWORK_ERRORS = re.compile(
    "INTERNET_DISCONNECTED|NETWORK_CHANGED|PROXY|TUNNEL|UNSAFE_PORT|INSUFFICIENT_RESOURCES|BLOCKED_BY_ADMIN"
)
_UNSUPPORTED_CODEC = re.compile("NO_SUPPORTED_STREAMS|DECODER_ERROR_NOT_SUPPORTED|[Uu]nsupported.*codec")


def request_fault(what: str, exchange: Exchange) -> Fault | None:
    """The fault of a request that has been refused or has broken; the browser itself aborts many."""
    url = redact_url(exchange.url)
    if exchange.status >= 400:
        return Fault("failed", f"{what} returned HTTP {exchange.status}: {url}")
    if exchange.error and exchange.error != "net::ERR_ABORTED":
        reason = f"{what} could not be loaded ({exchange.error}): {url}"
        return Fault("invalid" if _PROBE_NETWORK_ERRORS.search(exchange.error) else "failed", reason)
    return None


def playback_fault(loading: Loading | None, page: PageLog, network: NetworkLog, otherwise: str) -> Fault:
    """The most telling cause for a video that reported an error or never started."""
    error = redact_text((loading and loading.error) or page.player_error or "")
    started = bool(loading and loading.first("playing"))
    if loading and loading.first("refused"):
        return Fault("invalid", "the browser's autoplay policy refused to start the video")
    if loading and loading.first("encrypted") and not started:
        return Fault("invalid", "the video is protected by DRM that this browser cannot play")
    # Only the latest attempt at each URL counts: a player may have retried.
    requests = list({e.url: e for e in network.exchanges if e.role != "other"}.values())
    for exchange in reversed(requests[-10:] if started else requests):
        if fault := request_fault(_name(exchange), exchange):
            return fault
    if _UNSUPPORTED_CODEC.search(error):
        return Fault("invalid", f"this browser cannot decode the video's codec ({error})")
    if unanswered := next((e for e in requests if e.ended_s is None and not e.body_bytes), None):
        return Fault("failed", f"{_name(unanswered)} never answered: {redact_url(unanswered.url)}")
    if requests and page.last_codec and not page.last_codec.supported and not page.appends:
        return Fault("invalid", f"this browser cannot decode the video's codec ({page.last_codec.type})")
    return Fault("failed", f"the player reported an error: {error}" if error else otherwise)


def _name(exchange: Exchange) -> str:
    return "the media" if exchange.role == "media" else "the manifest"
