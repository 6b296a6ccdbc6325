"""Gathers the manifests in a log and those given with it, and joins HLS playlists to their masters."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from collector.har_import.errors import reading
from collector.har_import.har.log import Fetch, Log
from collector.media.manifests.addresses import Address, address, is_ad
from collector.media.manifests.hls import read_asset_list
from collector.media.manifests.live import LiveTimeline
from collector.media.manifests.model import Manifest, ManifestError, Rendition
from collector.media.manifests.reader import read_manifest
from storage.redaction.urls import redact_url


@dataclass(frozen=True)
class Source:
    """A manifest, with the names that it goes by. `file` is set where the user gave it.

    `root` is the address of its master, or its own; it is empty for a playlist whose master is unknown.
    `entry` is the request that brought it at `time_s`. `live` is also true of a live playlist's last
    version, and `restarts` counts the times that its stream had begun anew by then.
    """

    manifest: Manifest
    names: tuple[Address, ...]
    root: str
    ad: bool
    file: Path | None = None
    entry: int | None = None
    time_s: float = 0.0
    live: bool = False
    restarts: int = 0


@dataclass(frozen=True)
class _Text:
    """A manifest that is still to be read. A `borrowed` one comes from another visit in the same HAR."""

    text: str
    request: Fetch | None
    file: Path | None = None
    entry: int | None = None
    time_s: float = 0.0
    borrowed: bool = False


def gather(
    log: Log, given: Mapping[Path, str], shared: Sequence[Fetch], notes: list[str]
) -> Iterator[Source]:
    """Yield the masters, and then the other manifests one by one, since a live stream leaves thousands.

    Args:
        log: One visit.
        given: The text of each file that the user gave.
        shared: The requests of the whole HAR that have a manifest's text.
        notes: Gains a sentence for each manifest in the log that cannot be read.
    """
    masters: list[Source] = []
    interstitials = _Interstitials(log.fetches)
    timelines: dict[object, LiveTimeline] = defaultdict(LiveTimeline)
    live_playlists: set[object] = set()
    finished: set[tuple[str, str]] = set()
    for text in sorted(_texts(log, given, shared), key=lambda t: ("STREAM-INF" not in t.text, t.time_s)):
        key = (text.request.url if text.request else f"#{text.file}", text.text)
        if key in finished:
            continue
        source = _source(text, masters, notes)
        if not source or not source.manifest.live:
            finished.add(key)
        if not source or (text.borrowed and source.manifest.live):
            continue
        interstitials.add(source.manifest, notes)
        source = replace(source, ad=source.ad or interstitials.include(source))
        if source.manifest.format == "hls-master":
            masters.append(source)
        stream = (address(source.root).steps, source.ad)
        playlist = (stream, source.manifest.renditions[0].name if source.manifest.renditions else "")
        if source.manifest.live or playlist in live_playlists:
            live_playlists.add(playlist)
            source = replace(source, live=True)
        if source.live and source.manifest.format == "hls":
            placed = timelines[stream].add(playlist, source.manifest.renditions[0], source.time_s)
            manifest = replace(source.manifest, renditions=(placed,), duration_s=None)
            source = replace(source, manifest=manifest, restarts=timelines[stream].restarts)
        yield source


class _Interstitials:
    """The playlists of the ads that the manifests so far have named, directly or in asset lists."""

    def __init__(self, fetches: Sequence[Fetch]) -> None:
        self._unread = [fetch for fetch in fetches if fetch.body.asset_list]
        self._playlists: set[tuple[str, ...]] = set()

    def add(self, manifest: Manifest, notes: list[str]) -> None:
        urls = list(manifest.ad_playlists)
        lists = {address(url).steps for url in manifest.ad_lists}
        for fetch in [fetch for fetch in self._unread if address(fetch.asked_url).steps in lists]:
            self._unread.remove(fetch)
            try:
                urls += read_asset_list(fetch.body.asset_list or "", fetch.url)
            except ManifestError as error:
                notes.append(f"The asset list {redact_url(fetch.url)} was not used: {error}.")
        self._playlists |= {address(url).steps for url in urls}

    def include(self, source: Source) -> bool:
        return bool({source.names[0].steps, address(source.root).steps} & self._playlists)


def _texts(log: Log, given: Mapping[Path, str], shared: Sequence[Fetch]) -> list[_Text]:
    own = [
        _Text(fetch.body.manifest, fetch, entry=entry, time_s=log.time_s(fetch.started_at) + fetch.duration_s)
        for entry, fetch in enumerate(log.fetches)
        if fetch.body.manifest and not fetch.error and not fetch.relayed
    ]
    present = {address(text.request.asked_url).steps for text in own if text.request}
    borrowed = {
        steps: _Text(fetch.body.manifest, fetch, borrowed=True)
        for fetch in shared
        if fetch.body.manifest and not fetch.error
        if (steps := address(fetch.asked_url).steps) not in present
    }
    files = []
    for file, text in given.items():
        request = _request_for(file, log.fetches)
        files.append(_Text(text, request, file, time_s=log.time_s(request.started_at) if request else 0.0))
    logged = {(text.request.url, text.text) for text in own if text.request}
    files = [text for text in files if not text.request or (text.request.url, text.text) not in logged]
    return [*own, *borrowed.values(), *files]


def _source(text: _Text, masters: Sequence[Source], notes: list[str]) -> Source | None:
    request, file = text.request, text.file
    names: tuple[Address, ...]
    if request:
        url, names = request.url, (address(request.asked_url), address(request.url))
    else:
        url, names = "", (Address(file.absolute().parts if file else (), frozenset(), rooted=False),)
    variant, master = _variant_of(names, masters) or (None, None)
    variables = master.manifest.variables if master else None
    if file:
        with reading(file):
            manifest = read_manifest(text.text, url, variables)
    else:
        try:
            manifest = read_manifest(text.text, url, variables)
        except ManifestError as error:
            notes.append(f"The manifest {redact_url(url)} was not used: {error}.")
            return None
    source = Source(manifest, names, url or str(file), is_ad(url), file, text.entry, text.time_s)
    if manifest.format != "hls":
        return source
    own = manifest.renditions[0]
    if not (variant and master):
        alone = replace(own, name="/".join(names[0].steps))
        return replace(source, root="", manifest=replace(manifest, renditions=(alone,)))
    joined = replace(variant, segments=own.segments, parts=own.parts, cues=own.cues)
    manifest = replace(manifest, renditions=(joined,))
    return replace(source, manifest=manifest, root=master.root, ad=source.ad or master.ad)


def _request_for(file: Path, fetches: Sequence[Fetch]) -> Fetch | None:
    """The request whose path ends most like the file's, unless two different ones do so equally."""
    local = Address(file.absolute().parts, frozenset(), rooted=False)
    named = [
        f for f in fetches if f.method == "GET" and not 300 <= f.status < 304 and f.status not in (307, 308)
    ]
    scored = [(address(fetch.asked_url).shared_ending(local), fetch) for fetch in named]
    most = max((score for score, _ in scored), default=0)
    best = [fetch for score, fetch in scored if score == most]
    return best[0] if most and len({address(fetch.url).steps for fetch in best}) == 1 else None


def _variant_of(names: tuple[Address, ...], masters: Sequence[Source]) -> tuple[Rendition, Source] | None:
    """Return the variant whose playlist goes by these names, and its master, if just one does."""
    scored = [
        (_likeness(address(variant.playlist or ""), names), variant, master)
        for master in masters
        for variant in master.manifest.renditions
    ]
    most = max((score for score, _, _ in scored), default=(0, 0))
    best = [(variant, master) for score, variant, master in scored if score == most]
    if not most[0] or len({(address(v.playlist or "").steps, v.height) for v, _ in best}) != 1:
        return None
    return best[0]


def _likeness(listed: Address, names: tuple[Address, ...]) -> tuple[int, int]:
    """A saved file keeps only the end of its URL's path, so for one that is enough."""
    return max(
        (
            listed.shared_ending(name) if listed.covers(name) or not name.rooted else 0,
            len(listed.query & name.query),
        )
        for name in names
    )
