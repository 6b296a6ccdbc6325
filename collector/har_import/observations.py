"""Gathers what an imported HAR shows of why its session went as it did."""

from dataclasses import replace

from collector.derive.explanation import Observations
from collector.derive.network.downloads import Transfer, read_entry
from collector.derive.network.errors import page_request
from collector.har_import.timeline import RequestGroups
from scoring.causes.evidence import Freeze
from storage.imported import ImportedLog
from storage.recording import Har
from storage.session import Session


def main_video_requests(har: Har, log: ImportedLog, groups: RequestGroups) -> dict[int, Transfer]:
    """Returns the requests by their entry's index, without the media of ads and of other videos."""
    videos = {request.place.video for request in groups.main}
    own = {request.entry for request in groups.main}
    own |= {each.entry for each in log.requests if each.place.kind == "header" and each.place.video in videos}
    not_own = {request.entry for request in log.requests} | set(log.relayed)
    requests = {}
    for index, entry in enumerate(har["log"]["entries"]):
        request = read_entry(entry)
        if index in own:
            requests[index] = replace(request, role="media")
        elif index not in not_own and not entry["_fromCache"] and entry["request"]["method"] != "OPTIONS":
            requests[index] = replace(request, role="other") if request.role == "media" else request
    return requests


def observations_of(
    session: Session, log: ImportedLog, requests: dict[int, Transfer], source_entries: tuple[int, ...]
) -> Observations:
    """Returns the observations of a session whose segments came from the entries with these indexes."""
    in_order = sorted(requests.values(), key=lambda request: request.start_s)
    start = None
    if session.first_frame_s is not None and session.startup_delay_s is not None:
        start = (session.first_frame_s - session.startup_delay_s, session.first_frame_s)
    return Observations(
        requests=in_order,
        page=page_request(in_order),
        sources=[requests[entry] for entry in source_entries],
        freezes=[Freeze()] * len(session.stalls),
        start=start,
        ending=(min((request.start_s for request in in_order), default=0.0), log.ended_s),
    )
