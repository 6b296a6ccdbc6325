"""Merges two descriptions of the same thing, such as two imports of one visit, so that no fact is lost."""

from dataclasses import fields, replace
from typing import TypeVar, get_args

from storage.imported import Hints, ImportedLog, ImportedTrack, MatchedBy, MediaRequest, Place

_Record = TypeVar("_Record", Hints, Place, ImportedTrack)


def fill_missing(record: _Record, fallback: _Record) -> _Record:
    """Returns `record`, with each field that is None taken from `fallback`."""
    missing = [field.name for field in fields(record) if getattr(record, field.name) is None]
    return replace(record, **{name: getattr(fallback, name) for name in missing})


def merge_imports(new: ImportedLog, stored: ImportedLog) -> ImportedLog:
    """Merges two imports of one visit, by taking each request from the one that knows more about it.

    Where both know as much, the new import corrects the stored one.
    """
    requests = {request.entry: request for request in stored.requests if request.entry not in new.relayed}
    for request in new.requests:
        stored_request = requests.get(request.entry)
        if stored_request is None or _detail(request) >= _detail(stored_request):
            requests[request.entry] = request
    better_informed = max(new, stored, key=lambda log: _total_detail(log, new.relayed))
    return replace(
        new,
        outages=better_informed.outages,
        manifest_error=better_informed.manifest_error,
        requests=tuple(requests[index] for index in sorted(requests)),
        hints=fill_missing(new.hints, stored.hints),
    )


def _total_detail(log: ImportedLog, relayed: tuple[int, ...]) -> int:
    return sum(sum(_detail(request)) for request in log.requests if request.entry not in relayed)


def _detail(request: MediaRequest) -> tuple[int, int]:
    """Ranks a request by how it was matched, and then by the number of its fields that are known."""
    place = request.place
    match_rank = get_args(MatchedBy).index(place.matched_by)  # the type lists them from worst to best
    values = (*vars(place).values(), *vars(place.picture).values(), *vars(place.sound).values())
    return match_rank, sum(value is not None for value in values)
