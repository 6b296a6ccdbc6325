"""Lists what went wrong in a session: the requests for its video that failed, and the player's errors."""

from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from collector.derive.network.downloads import Transfer
from collector.derive.network.failures import describe_failure
from collector.media.roles import Role
from scoring.causes.evidence import RequestKind
from storage.recording import Recording, Video
from storage.session import PlaybackError

REQUEST_KINDS: dict[Role, RequestKind] = {
    "other": "page",
    "hls": "manifest",
    "dash": "manifest",
    "media": "segment",
    "key": "key",
    "licence": "licence",
}
# A player that retries in a tight loop can fail thousands of times. `error_count` counts them all.
MAX_LISTED_ERRORS = 200
# A request that got no reply for this long has timed out, even if it was the player that gave it up.
_TIMEOUT_S = 3.0
_MAX_NAME_CHARACTERS = 60


def page_request(requests: Sequence[Transfer]) -> Transfer | None:
    """Returns the request for the page itself, after any redirects."""
    documents = (request for request in requests if request.resource_type == "document")
    return next((request for request in documents if not 300 <= request.status < 400), None)


def file_name(request: Transfer) -> str:
    """Returns the last step of the request's path, or "" if that is too long to be read as a name."""
    name = urlsplit(request.url).path.rpartition("/")[2]
    return name if len(name) <= _MAX_NAME_CHARACTERS else ""


def request_errors(requests: Iterable[Transfer]) -> list[PlaybackError]:
    """Returns an error for each of the requests that was refused, broke or was never answered."""
    errors = []
    for request in requests:
        problem = describe_failure(request)
        if problem is None and request.status == 0 and request.end_s - request.start_s >= _TIMEOUT_S:
            problem = f"had no reply for {request.end_s - request.start_s:.1f} s"
        if problem:
            message = f"{file_name(request) or 'it'} {problem}"
            kind, status = REQUEST_KINDS[request.role], request.status or None
            errors.append(PlaybackError(round(request.end_s, 3), kind, status, request.host or None, message))
    return errors


def reported_errors(recording: Recording, videos: Sequence[Video]) -> list[PlaybackError]:
    """Returns the errors of these video elements, and those of the player on our own page."""
    # Our page has the browser's own player try again without CORS. The first try is not the service's error.
    if recording.player == "native" and len(videos) > 1 and not videos[0].frames:
        videos = videos[1:]
    errors = [
        PlaybackError(
            round(event.time_s, 3), "media", None, None, event.error or "its message was not recorded"
        )
        for video in videos
        for event in video.events
        if event.type == "error"
    ]
    return errors + [
        PlaybackError(round(error.time_s, 3), "player", None, None, error.message)
        for error in recording.player_errors
    ]
