"""Reads the manifests in a log and those that the user gave, and joins HLS playlists to their masters."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from collector.har_import.errors import errors_naming
from collector.har_import.har.log import HarEntry, HarLog
from collector.media.manifests.hls import read_asset_list
from collector.media.manifests.live import LiveTimeline
from collector.media.manifests.model import Manifest, ManifestError, Rendition
from collector.media.manifests.reader import read_manifest
from collector.media.manifests.urls import ComparableUrl, comparable_url, is_ad
from storage.redaction.urls import redact_url

_REDIRECT_STATUSES = (300, 301, 302, 303, 307, 308)


@dataclass(frozen=True)
class LoadedManifest:
    """A parsed manifest, with where it came from and which video it belongs to.

    Attributes:
        addresses: Its URL before and after redirects, or else its file's path.
        root_url: The URL of its master, or its own. It is empty for a playlist whose master is unknown.
        file: Its file, if the user gave it.
        entry_index: The entry of this visit that brought it, if one did.
        time_s: When it arrived, on the log's clock.
        is_live: This is also true of a live playlist's last version, which has an end.
        restart_count: How often its live stream had restarted by `time_s`.
    """

    manifest: Manifest
    addresses: tuple[ComparableUrl, ...]
    root_url: str
    is_ad: bool
    file: Path | None = None
    entry_index: int | None = None
    time_s: float = 0.0
    is_live: bool = False
    restart_count: int = 0


@dataclass(frozen=True)
class _ManifestText:
    """A manifest that is still to be parsed. A `borrowed` one comes from another visit in the same HAR."""

    text: str
    entry: HarEntry | None
    file: Path | None = None
    entry_index: int | None = None
    time_s: float = 0.0
    borrowed: bool = False

    @property
    def is_master(self) -> bool:
        return "STREAM-INF" in self.text

    @property
    def identity(self) -> tuple[str, str]:
        """Returns a key that is the same for the same text from the same place."""
        return self.entry.url if self.entry else f"#{self.file}", self.text


class _MasterVariant(NamedTuple):
    """An HLS variant, and the master playlist that lists it."""

    rendition: Rendition
    master: LoadedManifest


class ManifestLoader:
    """Reads the manifests of one visit: its own, the user's `files`, and any that only `shared_entries` have.

    Attributes:
        notes: Gains a sentence for each manifest or asset list in the log that cannot be read.
    """

    def __init__(self, log: HarLog, files: Mapping[Path, str], shared_entries: Sequence[HarEntry]) -> None:
        self.notes: list[str] = []
        self._texts = _collect_texts(log, files, shared_entries)
        self._masters: list[LoadedManifest] = []
        self._unread_asset_lists = [entry for entry in log.entries if entry.body.asset_list]
        self._ad_playlist_paths: set[tuple[str, ...]] = set()
        self._live_playlists: set[Hashable] = set()
        self._live_timelines: dict[Hashable, LiveTimeline] = defaultdict(LiveTimeline)

    def load_all(self) -> Iterator[LoadedManifest]:
        """Yields the masters, and then the others by time. They are not kept: a live stream has thousands."""
        done: set[tuple[str, str]] = set()
        for text in sorted(self._texts, key=lambda text: (not text.is_master, text.time_s)):
            if text.identity in done:
                continue
            loaded = self._parse(text)
            # A live playlist is read each time, because it also matters that it did not change.
            if not loaded or not loaded.manifest.live:
                done.add(text.identity)
            if not loaded or (text.borrowed and loaded.manifest.live):
                continue
            self._collect_ad_playlists(loaded.manifest)
            if self._is_interstitial(loaded):
                loaded = replace(loaded, is_ad=True)
            if loaded.manifest.format == "hls-master":
                self._masters.append(loaded)
            yield self._place_if_live(loaded)

    def _parse(self, text: _ManifestText) -> LoadedManifest | None:
        """Parses a manifest. A bad file of the user's is an error, and a bad body in the log only a note."""
        addresses: tuple[ComparableUrl, ...]
        if text.entry:
            url = text.entry.url
            addresses = (comparable_url(text.entry.original_url), comparable_url(url))
        else:
            assert text.file is not None
            url = ""
            addresses = (_file_address(text.file),)
        variant = _find_variant(addresses, self._masters)
        variables = variant.master.manifest.variables if variant else None
        if text.file:
            with errors_naming(text.file):
                manifest = read_manifest(text.text, url, variables)
        else:
            try:
                manifest = read_manifest(text.text, url, variables)
            except ManifestError as error:
                self.notes.append(f"The manifest {redact_url(url)} was not used: {error}.")
                return None
        loaded = LoadedManifest(
            manifest=manifest,
            addresses=addresses,
            root_url=url or str(text.file),
            is_ad=is_ad(url),
            file=text.file,
            entry_index=text.entry_index,
            time_s=text.time_s,
        )
        return _join_to_master(loaded, variant) if manifest.format == "hls" else loaded

    def _collect_ad_playlists(self, manifest: Manifest) -> None:
        """Collects the ad playlists that a manifest names, directly or through asset lists."""
        ad_urls = list(manifest.ad_playlists)
        list_paths = {comparable_url(url).path_parts for url in manifest.ad_lists}
        named_lists = [
            entry
            for entry in self._unread_asset_lists
            if comparable_url(entry.original_url).path_parts in list_paths
        ]
        for entry in named_lists:
            self._unread_asset_lists.remove(entry)
            try:
                ad_urls += read_asset_list(entry.body.asset_list or "", entry.url)
            except ManifestError as error:
                self.notes.append(f"The asset list {redact_url(entry.url)} was not used: {error}.")
        self._ad_playlist_paths.update(comparable_url(url).path_parts for url in ad_urls)

    def _is_interstitial(self, loaded: LoadedManifest) -> bool:
        own_path, root_path = loaded.addresses[0].path_parts, comparable_url(loaded.root_url).path_parts
        return own_path in self._ad_playlist_paths or root_path in self._ad_playlist_paths

    def _place_if_live(self, loaded: LoadedManifest) -> LoadedManifest:
        """Marks a manifest that is or was live. In HLS, its segments get times on the stream's timeline."""
        manifest = loaded.manifest
        stream_key = (comparable_url(loaded.root_url).path_parts, loaded.is_ad)
        playlist_key = (stream_key, manifest.renditions[0].name if manifest.renditions else "")
        if not manifest.live and playlist_key not in self._live_playlists:
            return loaded
        self._live_playlists.add(playlist_key)
        if manifest.format != "hls":
            return replace(loaded, is_live=True)
        timeline = self._live_timelines[stream_key]
        rendition = timeline.add(playlist_key, manifest.renditions[0], loaded.time_s)
        manifest = replace(manifest, renditions=(rendition,), duration_s=None)
        return replace(loaded, manifest=manifest, is_live=True, restart_count=timeline.restarts)


def _collect_texts(
    log: HarLog, files: Mapping[Path, str], shared_entries: Sequence[HarEntry]
) -> list[_ManifestText]:
    """Returns the visit's own manifests, then those that only other visits have, and then the user's."""
    own = []
    own_paths = set()
    for index, entry in enumerate(log.entries):
        if entry.body.manifest and not entry.error and not entry.relayed:
            own.append(_ManifestText(entry.body.manifest, entry, entry_index=index, time_s=log.end_s(entry)))
            own_paths.add(comparable_url(entry.original_url).path_parts)

    borrowed = {}
    for entry in shared_entries:
        path = comparable_url(entry.original_url).path_parts
        if entry.body.manifest and not entry.error and path not in own_paths:
            borrowed[path] = _ManifestText(entry.body.manifest, entry, borrowed=True)

    already_logged = {text.identity for text in own}
    from_files = []
    for file, content in files.items():
        request = _find_request_for(file, log.entries)
        text = _ManifestText(content, request, file, time_s=log.start_s(request) if request else 0.0)
        if text.identity not in already_logged:
            from_files.append(text)
    return [*own, *borrowed.values(), *from_files]


def _join_to_master(loaded: LoadedManifest, variant: _MasterVariant | None) -> LoadedManifest:
    """Gives a media playlist what only its master tells, such as the picture's size and the codecs."""
    playlist = loaded.manifest.renditions[0]
    if variant is None:
        rendition = replace(playlist, name="/".join(loaded.addresses[0].path_parts))
        return replace(loaded, manifest=replace(loaded.manifest, renditions=(rendition,)), root_url="")
    rendition = replace(
        variant.rendition, segments=playlist.segments, parts=playlist.parts, cues=playlist.cues
    )
    return replace(
        loaded,
        manifest=replace(loaded.manifest, renditions=(rendition,)),
        root_url=variant.master.root_url,
        is_ad=loaded.is_ad or variant.master.is_ad,
    )


def _file_address(file: Path) -> ComparableUrl:
    return ComparableUrl(file.absolute().parts, frozenset(), rooted=False)


def _find_request_for(file: Path, entries: Sequence[HarEntry]) -> HarEntry | None:
    """Returns the request whose path shares the longest ending with the file's path, or None on a tie."""
    file_address = _file_address(file)
    candidates = [
        entry for entry in entries if entry.method == "GET" and entry.status not in _REDIRECT_STATUSES
    ]
    scores = [comparable_url(entry.original_url).shared_ending(file_address) for entry in candidates]
    best_score = max(scores, default=0)
    best = [entry for entry, score in zip(candidates, scores, strict=True) if score == best_score]
    best_paths = {comparable_url(entry.url).path_parts for entry in best}
    return best[0] if best_score > 0 and len(best_paths) == 1 else None


def _find_variant(
    addresses: tuple[ComparableUrl, ...], masters: Sequence[LoadedManifest]
) -> _MasterVariant | None:
    """Returns the variant whose playlist URL best matches these addresses, or None on a tie or no match."""
    variants = [
        _MasterVariant(rendition, master) for master in masters for rendition in master.manifest.renditions
    ]
    scores = [_similarity(_playlist_address(variant), addresses) for variant in variants]
    best_score = max(scores, default=(0, 0))
    shared_parts, _ = best_score
    best = [variant for variant, score in zip(variants, scores, strict=True) if score == best_score]
    distinct = {(_playlist_address(variant).path_parts, variant.rendition.height) for variant in best}
    return best[0] if shared_parts > 0 and len(distinct) == 1 else None


def _playlist_address(variant: _MasterVariant) -> ComparableUrl:
    return comparable_url(variant.rendition.playlist or "")


def _similarity(listed: ComparableUrl, addresses: tuple[ComparableUrl, ...]) -> tuple[int, int]:
    """Returns how many trailing path parts and query parameters the best address shares with `listed`."""
    scores = []
    for candidate in addresses:
        # A URL must fit the whole listed path. A saved file keeps only the end of it, so that is enough.
        is_comparable = listed.covers(candidate) or not candidate.rooted
        shared_parts = listed.shared_ending(candidate) if is_comparable else 0
        scores.append((shared_parts, len(listed.query & candidate.query)))
    return max(scores)
