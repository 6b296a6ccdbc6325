"""Finds outages: the times when a live stream's playlists offered the player nothing new."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from collector.har_import.har.log import HarEntry, HarLog
from collector.har_import.matching.manifest_loader import LoadedManifest
from collector.media.manifests.model import Rendition
from collector.media.manifests.urls import comparable_url, is_ad
from storage.imported import Outage

# RFC 8216 has a server publish a new segment within 1.5 target durations of the last.
_STALE_AFTER_SEGMENTS = 2
# A player requests a static playlist only once or twice, so this many requests indicate a live playlist.
_MIN_LIVE_REQUESTS = 4
_SAME_EDGE_S = 0.25

_UrlPath = tuple[str, ...]


class _LiveTrack(NamedTuple):
    """A video's picture or its sound. The player moves between the playlists of one track."""

    video: str
    is_sound: bool


@dataclass(frozen=True)
class _PlaylistVersion:
    """What one response to a request for a live playlist listed.

    Attributes:
        edge_s: The media time at which its last segment ends. It is None where the playlist has an end,
            lists no last segment, or is not in the log.
        segment_s: The duration of its longest segment.
        restart_count: How often the stream had restarted before this response.
    """

    edge_s: float | None = None
    segment_s: float = 0.0
    restart_count: int = 0


class _Poll(NamedTuple):
    """One request for a live playlist. `version` is None if it failed."""

    entry: HarEntry
    version: _PlaylistVersion | None


_UNKNOWN_TRACK = _LiveTrack(video="", is_sound=False)


class PlaylistHistory:
    """Collects what each request for a live playlist brought."""

    def __init__(self) -> None:
        self._tracks: dict[_UrlPath, _LiveTrack] = {}
        # These are the playlists of ads, subtitles and thumbnails, and those that are not live.
        self._ignored: set[_UrlPath] = set()
        self._versions_by_entry: dict[int, _PlaylistVersion] = {}

    def add(self, loaded: LoadedManifest, video: str) -> None:
        """Adds the next manifest. `video` is the name of the video that it belongs to."""
        if loaded.manifest.format == "hls-master":
            self._add_variants(loaded, video)
        paths = [own_address.path_parts for own_address in loaded.addresses]
        renditions = [rendition for rendition in loaded.manifest.renditions if _is_played(rendition)]
        if loaded.is_ad or not loaded.is_live or not renditions:
            self._ignored.update(paths)
            return
        track = _LiveTrack(video, is_sound=all(rendition.kind == "audio" for rendition in renditions))
        self._tracks.update(dict.fromkeys(paths, track))
        if loaded.entry_index is not None:
            self._versions_by_entry[loaded.entry_index] = _version_of(loaded, renditions)

    def is_polled(self, log: HarLog) -> bool:
        """Returns whether a playlist whose text the log lacks was requested as often as a live one is."""
        counts = Counter(
            comparable_url(entry.original_url).path_parts
            for _, entry in self._playlist_requests(log)
            if entry.succeeded and not entry.body.manifest
        )
        return max(counts.values(), default=0) >= _MIN_LIVE_REQUESTS

    def outages(self, log: HarLog) -> tuple[Outage, ...]:
        """Returns the outages of all tracks."""
        polls_by_track: dict[_LiveTrack, list[_Poll]] = defaultdict(list)
        latest_versions: dict[_UrlPath, _PlaylistVersion] = {}
        for index, entry in self._playlist_requests(log):
            path = comparable_url(entry.original_url).path_parts
            version = self._versions_by_entry.get(index)
            if not version and entry.succeeded and not entry.got_non_manifest:
                # Without the text, only "304 Not Modified" shows that there was nothing new.
                is_unchanged = entry.status == 304 and path in latest_versions
                version = latest_versions[path] if is_unchanged else _PlaylistVersion()
            if version:
                latest_versions[path] = version
            if path in self._tracks or path in latest_versions:
                polls_by_track[self._tracks.get(path, _UNKNOWN_TRACK)].append(_Poll(entry, version))
        outages: list[Outage] = []
        for track, polls in polls_by_track.items():
            outages.extend(_track_outages(polls, track.video, log))
        return tuple(outages)

    def _add_variants(self, master: LoadedManifest, video: str) -> None:
        for rendition in master.manifest.renditions:
            path = comparable_url(rendition.playlist or "").path_parts
            if master.is_ad or not _is_played(rendition):
                self._ignored.add(path)
            else:
                self._tracks[path] = _LiveTrack(video, is_sound=rendition.kind == "audio")

    def _playlist_requests(self, log: HarLog) -> Iterator[tuple[int, HarEntry]]:
        """Yields the requests for playlists that may be live, each with its index."""
        for index, entry in enumerate(log.entries):
            path = comparable_url(entry.original_url).path_parts
            is_playlist = path in self._tracks or (entry.asks_for_manifest and not is_ad(entry.url))
            if is_playlist and path not in self._ignored and entry.is_download:
                yield index, entry


def _is_played(rendition: Rendition) -> bool:
    return rendition.kind not in ("text", "image")


def _version_of(loaded: LoadedManifest, renditions: Sequence[Rendition]) -> _PlaylistVersion:
    last_segments = [rendition.segments[-1] for rendition in renditions if rendition.segments]
    is_endless = any(rendition.series for rendition in renditions)
    if not loaded.manifest.live or not last_segments or is_endless:
        return _PlaylistVersion()
    return _PlaylistVersion(
        edge_s=max((last.start_s or 0) + (last.duration_s or 0) for last in last_segments),
        segment_s=max(segment.duration_s or 0 for rendition in renditions for segment in rendition.segments),
        restart_count=loaded.restart_count,
    )


def _track_outages(polls: Sequence[_Poll], video: str, log: HarLog) -> Iterator[Outage]:
    """Yields one track's outages. Each begins when a playlist last brought something new."""
    newest = _PlaylistVersion()
    last_new_s = log.start_s(polls[0].entry)
    last_trouble_s = None  # the time of the last failed or stale poll after `last_new_s`, if any
    for entry, version in polls:
        time_s = log.end_s(entry)
        is_overdue = (
            newest.edge_s is not None and time_s - last_new_s > _STALE_AFTER_SEGMENTS * newest.segment_s
        )
        if version and _is_newer(version, newest):
            was_slow = is_overdue and entry.duration_s > newest.segment_s
            has_restarted = version.restart_count != newest.restart_count
            if last_trouble_s is not None or was_slow or has_restarted:
                yield Outage(video, last_new_s, time_s, recovered=True)
            newest = version
            last_new_s = time_s
            last_trouble_s = None
        elif is_overdue or (version is None and not entry.cancelled):
            last_trouble_s = time_s
    if last_trouble_s is not None:
        yield Outage(video, last_new_s, last_trouble_s, recovered=False)


def _is_newer(version: _PlaylistVersion, newest: _PlaylistVersion) -> bool:
    if version.edge_s is None or newest.edge_s is None:
        return True
    advance_s = version.edge_s - newest.edge_s
    # A DASH stream that restarts counts its time anew, so a long step back is something new too.
    has_restarted = advance_s < -_STALE_AFTER_SEGMENTS * newest.segment_s - _SAME_EDGE_S
    return advance_s > _SAME_EDGE_S or has_restarted
