"""Counts a request that went through a service worker once.

Chrome lists it twice: as the page's request to the worker, and as the worker's request to the network.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from collector.har_import.har.log import Fetch
from collector.media.manifests.addresses import address


def with_relays_marked(fetches: Sequence[Fetch]) -> tuple[Fetch, ...]:
    """Mark as `relayed` each of the page's requests for which the log also has the worker's.

    The worker's request is the one that crossed the network. It gains the body and the size, where the
    exporter kept them only for the page's.
    """
    marked = list(fetches)
    if not any(fetch.via_worker for fetch in fetches):
        return tuple(marked)
    unpaired: dict[object, list[int]] = defaultdict(list)
    for index, fetch in enumerate(fetches):
        if not fetch.via_worker and not fetch.is_redirect:
            unpaired[_resource(fetch)].append(index)
    for index, asked in enumerate(fetches):
        if not asked.via_worker:
            continue
        candidates = unpaired[_resource(asked)]
        fitting = [other for other in candidates if _may_answer(fetches[other], asked)]
        if not fitting:
            continue
        twin = min(
            fitting,
            key=lambda other: (
                fetches[other].asked_url != asked.asked_url,
                abs(fetches[other].started_at - asked.started_at),
            ),
        )
        candidates.remove(twin)
        marked[index] = replace(asked, relayed=True)
        own = fetches[twin]
        if own.status == asked.status and not own.error:
            body = asked.body if own.body.is_empty else own.body
            marked[twin] = replace(own, body=body, size=own.size or asked.size)
    return tuple(marked)


def _resource(fetch: Fetch) -> object:
    """A worker may add a token to the address, or send the request to another host."""
    return fetch.method, address(fetch.asked_url).steps, fetch.range


def _may_answer(own: Fetch, asked: Fetch) -> bool:
    if own.started_at > asked.started_at + timedelta(seconds=asked.duration_s):
        return False
    fetched_ahead = own.asked_url == asked.asked_url and own.succeeded
    return fetched_ahead or own.started_at >= asked.started_at
