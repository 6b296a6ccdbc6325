"""Joins what two imports of one log know, so that neither loses anything."""

from dataclasses import fields, replace
from typing import TypeVar, get_args

from storage.imported import Hints, ImportedLog, ImportedTrack, MatchedBy, MediaRequest, Place

Facts = TypeVar("Facts", Hints, Place, ImportedTrack)


def filled(first: Facts, second: Facts) -> Facts:
    """`first`, with what it does not know taken from `second`."""
    unknown = (field.name for field in fields(first) if getattr(first, field.name) is None)
    return replace(first, **{name: getattr(second, name) for name in unknown})


def merged(new: ImportedLog, stored: ImportedLog) -> ImportedLog:
    """Where both know as much, the new import corrects the stored one."""
    requests = {request.entry: request for request in stored.requests if request.entry not in new.relayed}
    for request in new.requests:
        requests[request.entry] = max(request, requests.get(request.entry, request), key=_knowledge)
    better = max(new, stored, key=lambda log: _total_knowledge(log, new.relayed))
    return replace(
        new,
        outages=better.outages,
        manifest_error=better.manifest_error,
        requests=tuple(requests[entry] for entry in sorted(requests)),
        hints=filled(new.hints, stored.hints),
    )


def _total_knowledge(log: ImportedLog, relayed: tuple[int, ...]) -> int:
    return sum(sum(_knowledge(request)) for request in log.requests if request.entry not in relayed)


def _knowledge(request: MediaRequest) -> tuple[int, int]:
    place = request.place
    facts = (*vars(place).values(), *vars(place.picture).values(), *vars(place.sound).values())
    return get_args(MatchedBy).index(place.matched_by), sum(fact is not None for fact in facts)
