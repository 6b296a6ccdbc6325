"""Gathers the manifests in a log and those given with it, and joins HLS playlists to their masters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from collector.capture.redact import redact_url
from collector.imported.errors import reading
from collector.imported.har.log import Fetch
from collector.imported.matching.addresses import Address, address, is_ad
from collector.manifests.model import Manifest, ManifestError, Rendition
from collector.manifests.reader import read_manifest


@dataclass(frozen=True)
class Source:
    """A manifest, with the names that it goes by. `file` is set where the user gave it.

    `root` is the address of its master, or its own; it is empty for a playlist whose master is unknown.
    """

    manifest: Manifest
    names: tuple[Address, ...]
    root: str
    ad: bool
    file: Path | None = None


def gather(fetches: Sequence[Fetch], given: Mapping[Path, str], notes: list[str]) -> Iterator[Source]:
    """Masters come first. The rest are read one by one, since a live stream leaves thousands."""
    texts: dict[tuple[str, str], tuple[Fetch | None, Path | None]] = {}
    for fetch in fetches:
        if fetch.body.manifest and not fetch.error:
            texts.setdefault((fetch.url, fetch.body.manifest), (fetch, None))
    for file, text in given.items():
        request = _request_for(file, fetches)
        texts.setdefault((request.url if request else f"#{file}", text), (request, file))
    masters: list[Source] = []
    ad_playlists: set[tuple[str, ...]] = set()
    for (_, text), (request, origin) in sorted(
        texts.items(), key=lambda item: "STREAM-INF" not in item[0][1]
    ):
        if not (source := _source(text, request, origin, notes)):
            continue
        ad_playlists |= {address(url).steps for url in source.manifest.ad_playlists}
        if source.manifest.format == "hls-master":
            masters.append(source)
        elif source.manifest.format == "hls":
            source = _joined(source, masters)
        yield replace(
            source, ad=source.ad or bool({source.names[0].steps, address(source.root).steps} & ad_playlists)
        )


def _source(text: str, request: Fetch | None, file: Path | None, notes: list[str]) -> Source | None:
    names: tuple[Address, ...]
    if request:
        url, names = request.url, (address(request.asked_url), address(request.url))
    else:
        url, names = "", (Address(file.absolute().parts if file else (), frozenset(), rooted=False),)
    if file:
        with reading(file):
            manifest = read_manifest(text, url)
    else:
        try:
            manifest = read_manifest(text, url)
        except ManifestError as error:
            notes.append(f"The manifest {redact_url(url)} was not used: {error}.")
            return None
    return Source(manifest, names, url or str(file), is_ad(url), file)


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


def _joined(playlist: Source, masters: Sequence[Source]) -> Source:
    """The playlist with what its master says of it."""
    own = playlist.manifest.renditions[0]
    scored = [
        (_likeness(address(variant.playlist or ""), playlist.names), variant, master)
        for master in masters
        for variant in master.manifest.renditions
    ]
    most = max((score for score, _, _ in scored), default=(0, 0))
    best: list[tuple[Rendition, Source]] = [(v, master) for score, v, master in scored if score == most]
    if not most[0] or len({(address(v.playlist or "").steps, v.height) for v, _ in best}) != 1:
        name = "/".join(playlist.names[0].steps)
        return replace(
            playlist, root="", manifest=replace(playlist.manifest, renditions=(replace(own, name=name),))
        )
    variant, master = best[0]
    joined = replace(variant, segments=own.segments, parts=own.parts)
    manifest = replace(playlist.manifest, renditions=(joined,))
    return replace(playlist, manifest=manifest, root=master.root, ad=playlist.ad or master.ad)


def _likeness(listed: Address, names: tuple[Address, ...]) -> tuple[int, int]:
    """A saved file keeps only the end of its URL's path, so for one that is enough."""
    return max(
        (
            listed.shared_ending(name) if listed.covers(name) or not name.rooted else 0,
            len(listed.query & name.query),
        )
        for name in names
    )
