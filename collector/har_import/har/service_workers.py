"""Deduplicates the requests that went through a service worker.

Chrome lists each twice: as the page's request to the worker, and as the worker's request to the network.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import timedelta

from collector.har_import.har.log import HarEntry
from collector.media.manifests.urls import comparable_url


def mark_relayed(entries: Sequence[HarEntry]) -> tuple[HarEntry, ...]:
    """Marks as `relayed` each of the page's requests for which the log also has the worker's.

    The worker's request is the one that crossed the network. It gains the body and the size, where the
    exporter kept them only for the page's.
    """
    if not any(entry.via_worker for entry in entries):
        return tuple(entries)
    unpaired: dict[Hashable, list[int]] = defaultdict(list)  # the indexes of requests to the network
    for index, entry in enumerate(entries):
        if not entry.via_worker and not entry.is_redirect:
            unpaired[_resource_key(entry)].append(index)

    marked = list(entries)
    for page_index, page_entry in enumerate(entries):
        if not page_entry.via_worker:
            continue
        candidates = unpaired[_resource_key(page_entry)]
        worker_index = _find_worker_request(page_entry, candidates, entries)
        if worker_index is None:
            continue
        candidates.remove(worker_index)
        marked[page_index] = replace(page_entry, relayed=True)
        marked[worker_index] = _with_body_of(entries[worker_index], page_entry)
    return tuple(marked)


def _resource_key(entry: HarEntry) -> Hashable:
    """Leaves out the query and the host, because a worker may add a token or ask another host."""
    return entry.method, comparable_url(entry.original_url).path_parts, entry.byte_range


def _find_worker_request(
    page_entry: HarEntry, candidates: Sequence[int], entries: Sequence[HarEntry]
) -> int | None:
    """Returns the candidate that answered the page: one with the same URL first, then the nearest in time."""

    def distance(index: int) -> tuple[bool, timedelta]:
        entry = entries[index]
        return entry.original_url != page_entry.original_url, abs(entry.started_at - page_entry.started_at)

    possible = [index for index in candidates if _may_have_answered(entries[index], page_entry)]
    return min(possible, key=distance, default=None)


def _may_have_answered(worker_entry: HarEntry, page_entry: HarEntry) -> bool:
    if worker_entry.started_at > page_entry.started_at + timedelta(seconds=page_entry.duration_s):
        return False
    may_be_prefetch = worker_entry.original_url == page_entry.original_url and worker_entry.succeeded
    return may_be_prefetch or worker_entry.started_at >= page_entry.started_at


def _with_body_of(worker_entry: HarEntry, page_entry: HarEntry) -> HarEntry:
    if worker_entry.status != page_entry.status or worker_entry.error:
        return worker_entry
    body = page_entry.body if worker_entry.body.is_missing else worker_entry.body
    return replace(worker_entry, body=body, size=worker_entry.size or page_entry.size)
