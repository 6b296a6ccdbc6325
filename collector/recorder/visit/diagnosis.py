"""Says why a video did not start, and whose fault that was."""

import re

from collector.derive.network.failures import REQUEST_NAMES, request_fault
from collector.derive.screen.content import Content
from collector.derive.validity import ONLY_DECORATION, is_saturated
from collector.recorder.capture.logs import Logs
from collector.recorder.capture.network_log import Exchange
from collector.recorder.page_script.loading import NO_PICTURE, Loading
from collector.recorder.page_script.page_log import PageLog
from storage.recording import Fault
from storage.redaction.urls import redact_url

_UNSUPPORTED_CODEC = re.compile("NO_SUPPORTED_STREAMS|DECODER_ERROR_NOT_SUPPORTED|[Uu]nsupported.*codec")
_SILENT_AFTER_S = 3.0


def page_fault(logs: Logs, frame: str, waited_s: float | None) -> Fault | None:
    """What is wrong with the page itself. Slowness counts only once `waited_s`, the time limit, is up."""
    document = logs.network.document(frame)
    if document and document.status == 401:
        return Fault("invalid", f"the page asks for a login (HTTP 401): {redact_url(document.url)}")
    if document and (fault := _request_fault("the page", document)):
        return fault
    if waited_s is None:
        return None
    if document is None:
        return Fault("invalid", "the browser did not open the page: its driver may have died")
    if document.response is None:
        return Fault("failed", f"the page did not answer within {waited_s:g} s")
    if document.error:
        return Fault("failed", f"the address gave no page or video, but a file of type {document.mime_type}")
    heard_s = logs.clock.from_epoch(logs.page.page.time) if logs.page.page else 0.0
    if logs.clock.now() - heard_s > min(_SILENT_AFTER_S, waited_s / 2):
        return Fault("failed", "the page stopped responding before the video started")
    return None


def start_fault(content: Content, loading: Loading | None, logs: Logs, waited_s: float, hint: str) -> Fault:
    """Why a page that loaded played nothing. `hint` says what the recipe tried."""
    limit = f"within {waited_s:g} s"
    if loading and loading.source is not None:
        seen = f"the video did not start {limit}"
    elif loading:
        seen = f"the page's video was given no source {limit}{hint}"
    elif content.ads.periods:
        seen = f"no video followed the ad {limit}"
    elif content.has_decoration:
        seen = ONLY_DECORATION
    elif logs.page.loadings:
        seen = f"the page's video did not become visible {limit}{hint}"
    else:
        seen = f"no video appeared on the page {limit}{hint}"
    fault = _telling_fault(loading, logs, seen)
    if fault.reason == seen and is_saturated(logs.cpu.samples):
        return Fault("invalid", f"the probe was short of CPU, and {seen}")
    return fault


def _telling_fault(loading: Loading | None, logs: Logs, otherwise: str) -> Fault:
    """Returns the most telling cause for a video that never started."""
    page = logs.page
    videos = logs.videos()  # This also settles which requests were the media.
    error = _latest_error(loading, page)
    started = bool(loading and loading.has("playing"))
    if loading and loading.has("refused"):
        return Fault("invalid", "the browser's autoplay policy refused to start the video")
    if loading and error == NO_PICTURE:
        chunks = videos[page.loadings.index(loading)].chunks
        if codec := next((chunk.codec for chunk in chunks if chunk.kind == "video"), None):
            return Fault("invalid", f"this browser cannot decode the video's codec ({codec})")
        return Fault("failed", "the media has sound but no picture")
    # Only the latest attempt at each URL counts: a player may have retried.
    requests = list({e.url: e for e in logs.network.exchanges if e.role != "other"}.values())
    for exchange in reversed(requests[-10:] if started else requests):
        if fault := _request_fault(REQUEST_NAMES[exchange.role], exchange):
            return fault
    if _UNSUPPORTED_CODEC.search(error):
        return Fault("invalid", f"this browser cannot decode the video's codec ({error})")
    if unanswered := next((e for e in requests if e.ended_s is None and not e.body_bytes), None):
        return Fault(
            "failed", f"{REQUEST_NAMES[unanswered.role]} never answered: {redact_url(unanswered.url)}"
        )
    # Scripts also ask for key systems just to recognise a browser, so that alone proves nothing.
    refused_drm = requests and page.key_systems and not any(page.key_systems.values())
    if not started and (refused_drm or (loading and loading.has("encrypted"))):
        systems = f" ({', '.join(page.key_systems)})" if refused_drm else ""
        return Fault("invalid", f"the video is protected by DRM that this browser cannot play{systems}")
    fed = any(append.type.startswith("video") for appends in page.appends.values() for append in appends)
    if requests and not fed and page.last_codec and not page.last_codec.supported:
        return Fault("invalid", f"this browser cannot decode the video's codec ({page.last_codec.type})")
    return Fault("failed", f"the player reported an error: {error}" if error else otherwise)


def _latest_error(loading: Loading | None, page: PageLog) -> str:
    """A player that reloads its source after each error has none on its latest attempt."""
    attempts = [each for each in page.loadings if loading and each.element == loading.element]
    errors = [each.error for each in attempts if each.error] or [each.message for each in page.player_errors]
    return errors[-1] if errors else ""


def _request_fault(what: str, exchange: Exchange) -> Fault | None:
    return request_fault(what, redact_url(exchange.url), exchange.status, exchange.error)
