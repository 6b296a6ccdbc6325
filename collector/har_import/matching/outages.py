"""Finds the times when a live stream's playlists offered the player nothing new."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from collector.har_import.har.log import Fetch, Log
from collector.har_import.matching.gathering import Source
from collector.media.manifests.addresses import address, is_ad
from storage.imported import Outage

# RFC 8216 has a server publish a new segment within 1.5 target durations of the last.
_STALE_AFTER_SEGMENTS = 2
# A player asks for a playlist that does not change once or twice, and for a live one again and again.
_MIN_LIVE_REQUESTS = 4


@dataclass(frozen=True)
class _Version:
    """How far a live playlist reached. `edge_s` is None where it has an end, or lists no last segment."""

    edge_s: float | None
    segment_s: float = 0.0
    restarts: int = 0


class PlaylistHistory:
    """Collects what each request for a live playlist brought."""

    def __init__(self) -> None:
        # A track is a video's picture or its sound. The player moves between a track's playlists.
        self._tracks: dict[tuple[str, ...], tuple[str, bool]] = {}
        self._ignored: set[tuple[str, ...]] = set()
        self._versions: dict[int, _Version] = {}

    def add(self, source: Source, video: str) -> None:
        manifest = source.manifest
        names = [name.steps for name in source.names]
        if manifest.format == "hls-master":
            for each in manifest.renditions:
                steps = address(each.playlist or "").steps
                if source.ad or each.kind in ("text", "image"):
                    self._ignored.add(steps)
                else:
                    self._tracks[steps] = (video, each.kind == "audio")
        played = [each for each in manifest.renditions if each.kind not in ("text", "image")]
        if source.ad or not source.live or not played:
            self._ignored.update(names)
            return
        is_sound = all(each.kind == "audio" for each in played)
        self._tracks |= dict.fromkeys(names, (video, is_sound))
        lasts = [each.segments[-1] for each in played if each.segments]
        version = _Version(None)
        if manifest.live and lasts and not any(each.series for each in played):
            version = _Version(
                edge_s=max((last.start_s or 0) + (last.duration_s or 0) for last in lasts),
                segment_s=max(segment.duration_s or 0 for each in played for segment in each.segments),
                restarts=source.restarts,
            )
        if source.entry is not None:
            self._versions[source.entry] = version

    def is_polled(self, log: Log) -> bool:
        """Whether a playlist whose text the log lacks was requested as only a live one is."""
        counts: dict[tuple[str, ...], int] = defaultdict(int)
        for _, fetch, steps in self._requests(log):
            counts[steps] += fetch.succeeded and not fetch.body.manifest
        return max(counts.values(), default=0) >= _MIN_LIVE_REQUESTS

    def outages(self, log: Log) -> tuple[Outage, ...]:
        polls: dict[tuple[str, bool], list[tuple[Fetch, _Version | None]]] = defaultdict(list)
        latest: dict[tuple[str, ...], _Version] = {}
        for entry, fetch, steps in self._requests(log):
            version = self._versions.get(entry)
            if not version and fetch.succeeded and not fetch.has_no_manifest:
                # Without the text, only "304 Not Modified" shows that there was nothing new.
                version = latest.get(steps, _Version(None)) if fetch.status == 304 else _Version(None)
            if version:
                latest[steps] = version
            if steps in self._tracks or steps in latest:
                polls[self._tracks.get(steps, ("", False))].append((fetch, version))
        return tuple(outage for (video, _), own in polls.items() for outage in _outages(own, video, log))

    def _requests(self, log: Log) -> Iterator[tuple[int, Fetch, tuple[str, ...]]]:
        for entry, fetch in enumerate(log.fetches):
            steps = address(fetch.asked_url).steps
            wanted = steps in self._tracks or (fetch.asks_for_manifest and not is_ad(fetch.url))
            if wanted and steps not in self._ignored and fetch.is_download:
                yield entry, fetch, steps


def _outages(polls: Sequence[tuple[Fetch, _Version | None]], video: str, log: Log) -> Iterator[Outage]:
    """Yield one track's outages. A poll without a version failed."""
    newest = _Version(None)
    fresh_s = log.time_s(polls[0][0].started_at)
    trouble_s = None
    for fetch, version in polls:
        time_s = log.time_s(fetch.started_at) + fetch.duration_s
        overdue = newest.edge_s is not None and time_s - fresh_s > _STALE_AFTER_SEGMENTS * newest.segment_s
        if version and _is_newer(version, newest):
            slow = overdue and fetch.duration_s > newest.segment_s
            restarted = version.restarts != newest.restarts
            if trouble_s is not None or slow or restarted:
                yield Outage(video, fresh_s, time_s, recovered=True)
            newest, fresh_s, trouble_s = version, time_s, None
        elif overdue or (version is None and not fetch.cancelled):
            trouble_s = time_s
    if trouble_s is not None:
        yield Outage(video, fresh_s, trouble_s, recovered=False)


def _is_newer(version: _Version, newest: _Version) -> bool:
    if version.edge_s is None or newest.edge_s is None:
        return True
    # A DASH stream that restarts counts its time anew.
    return not -_STALE_AFTER_SEGMENTS * newest.segment_s - 0.25 <= version.edge_s - newest.edge_s <= 0.25
