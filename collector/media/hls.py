"""Reads the downloads of the browser's own HLS player as chunks (runs of frames) on its timeline."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple
from urllib.parse import unquote

from collector.media.dates import with_listed_dates
from collector.media.demux import can_demux, demux
from collector.media.downloads import Download, normalize_url, read_range
from collector.media.manifests.live import LiveTimeline
from collector.media.manifests.model import ListedSegment, Manifest, ManifestError, Resource
from collector.media.manifests.reader import MAX_MANIFEST_BYTES, decode_text, read_manifest
from collector.media.mp4.fragments import MAX_CHUNK_S, FragmentReader
from collector.media.qp.reader import QpReader
from collector.media.samples import MediaError, Samples
from storage.recording import Chunk

_AES_KEY_BYTES = 16
# A segment that is listed within this time of the previous one's real end is joined to it.
_MAX_DRIFT_S = 1

_DownloadsByUrl = dict[str, list[Download]]


@dataclass(frozen=True)
class _PlaylistEntry:
    """Describes a segment as a playlist lists it.

    Attributes:
        rendition: The number of its playlist, among those of the stream.
        start_s: Its listed start, on the timeline that all variants share.
        since_s: A live playlist may use a URL again. Only the downloads from this time on are this entry's.
        until_s: The downloads from this time on belong to a later entry with the same URL.
    """

    rendition: int
    segment: ListedSegment
    start_s: float
    live: bool
    since_s: float = -inf
    until_s: float = inf

    def follows(self, start_s: float) -> bool:
        """Returns whether this entry comes after the segment at `start_s`.

        Variants are cut a few frames apart, so starts within a quarter of a segment count as the same.
        """
        return self.start_s > start_s + (self.segment.duration_s or 1) / 4

    def own_downloads(self, downloads: _DownloadsByUrl) -> _DownloadsByUrl:
        """Returns the downloads without those that belong to another use of this entry's URL."""
        if (self.since_s, self.until_s) == (-inf, inf):
            return downloads
        url = normalize_url(self.segment.media.url)
        in_time = [piece for piece in downloads.get(url, ()) if self.since_s <= piece.time_s < self.until_s]
        return downloads | {url: in_time}


class _FetchedEntry(NamedTuple):
    """Pairs a playlist's entry with the time at which its segment was first downloaded."""

    entry: _PlaylistEntry
    time_s: float


class _PlacedEntry(NamedTuple):
    """Pairs a playlist's entry with the real end of one of its tracks, on the player's timeline."""

    entry: _PlaylistEntry
    end_s: float


def is_playlist(download: Download) -> bool:
    """Returns whether a download begins like an HLS playlist."""
    return download.offset == 0 and b"#EXTM3U" in read_range([download], 0, 16)


def hls_chunks(
    source: str, downloads: Sequence[Download], played: Collection[str] = (), qp: QpReader | None = None
) -> tuple[list[Chunk], str | None]:
    """Returns a stream's chunks, and the first reason, if any, why a downloaded segment is missing from them.

    Args:
        source: The URL of the playlist that the element plays.
        downloads: All that the browser's player downloaded, including playlists and keys.
        played: The path endings of the segments that the player fetched for playback. They show where it
            joined a live stream. The downloads do not, since it also fetches the first segment to inspect it.
        qp: Reads the video's quantisers, if given.

    Raises:
        MediaError: A playlist cannot be read.
    """
    by_url: _DownloadsByUrl = defaultdict(list)
    for download in downloads:
        by_url[normalize_url(download.url)].append(download)
    fetched = []
    for entry in _playlist_entries(source, downloads):
        time_s = _first_download_s(entry.segment.media, entry.own_downloads(by_url))
        if time_s is not None:
            fetched.append(_FetchedEntry(entry, time_s))
    first_played = _first_played_entry(fetched, played)

    chunks: list[Chunk] = []
    first_error = None
    # For each kind of track, the segments so far, by their listed start.
    placed_by_kind: dict[str, dict[float, _PlacedEntry]] = {"video": {}, "audio": {}}
    for entry, time_s in sorted(fetched, key=lambda item: (item.entry.start_s, item.time_s)):
        if entry.live and first_played and first_played.follows(entry.start_s):
            continue
        try:
            tracks = _read_segment(entry.segment, entry.own_downloads(by_url), qp)
        except MediaError as error:
            first_error = first_error or str(error)
            continue
        unplaced = [
            chunk for samples in tracks for chunk in samples.chunks(time_s, MAX_CHUNK_S, entry.rendition)
        ]
        for kind, earlier in placed_by_kind.items():
            placed = _place([chunk for chunk in unplaced if chunk.kind == kind], entry, earlier)
            # A live timeline may be off by whole segments if its start is unknown, or if one was not read.
            if entry.live and first_played and not first_error:
                placed = with_listed_dates(placed, entry.segment.date_s)
            chunks += placed
    return chunks, first_error


def decrypt_segment(data: bytes, key: bytes, iv: int) -> bytes:
    """Decrypts an AES-128 segment. The padding is kept, since the MP4 and MPEG-TS readers ignore it.

    Raises:
        MediaError: `key` is not 16 bytes long, as when its download was not seen.
    """
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    if len(key) != _AES_KEY_BYTES:
        raise MediaError("the segments are encrypted, and their key was not seen")
    cipher = Cipher(algorithms.AES(key), modes.CBC((iv % 2**128).to_bytes(16)))
    return cipher.decryptor().update(data)


def _first_played_entry(fetched: Sequence[_FetchedEntry], played: Collection[str]) -> _PlaylistEntry | None:
    path_endings = tuple(unquote(ending) for ending in played)

    def was_played(entry: _PlaylistEntry) -> bool:
        return normalize_url(entry.segment.media.url).partition("?")[0].endswith(path_endings)

    entries = [entry for entry, _ in fetched if was_played(entry)]
    return min(entries, key=lambda entry: entry.start_s, default=None)


def _place(chunks: list[Chunk], entry: _PlaylistEntry, placed: dict[float, _PlacedEntry]) -> list[Chunk]:
    """Moves one track of a segment to where the player puts it, and adds it to `placed`.

    The player lays segments end to end, and their real lengths differ a little from the playlist's.
    A live timeline begins where the player joins, not where the playlist does.
    """
    if not chunks:
        return []
    earlier = [other for start_s, other in placed.items() if entry.follows(start_s)]
    previous = max(earlier, key=lambda other: other.end_s, default=None)
    previous_end_s = previous.end_s if previous else 0.0
    if entry.live and previous:
        start_s = previous_end_s + _hole_s(previous.entry, entry)
    elif entry.live or entry.segment.start_s is None or abs(previous_end_s - entry.start_s) < _MAX_DRIFT_S:
        start_s = previous_end_s
    else:
        start_s = entry.start_s
    placed[entry.start_s] = _PlacedEntry(entry, start_s + sum(chunk.duration_s for chunk in chunks))
    return [
        replace(chunk, start_s=round(chunk.start_s - chunks[0].start_s + start_s, 6), ad=entry.segment.ad)
        for chunk in chunks
    ]


def _hole_s(previous: _PlaylistEntry, entry: _PlaylistEntry) -> float:
    """Returns the hole on the player's timeline between two live entries that it fetched in a row.

    The player skips segments to catch up after an outage. In MPEG-TS, Chromium leaves their time empty and
    jumps over it. Fragmented MP4, which has a header, is laid end to end even then.
    """
    if entry.segment.header or entry.segment.discontinuity != previous.segment.discontinuity:
        return 0.0
    # Without dates, the places in one variant's playlist are only an estimate for another's.
    is_comparable = entry.rendition == previous.rendition or entry.segment.date_s is not None
    if not is_comparable or previous.segment.duration_s is None:
        return 0.0
    listed_end_s = previous.start_s + previous.segment.duration_s
    return entry.start_s - listed_end_s if entry.follows(listed_end_s) else 0.0


def _read_segment(segment: ListedSegment, downloads: _DownloadsByUrl, qp: QpReader | None) -> list[Samples]:
    header, media = _read_resource(segment.header, downloads), _read_resource(segment.media, downloads)
    if segment.key:
        key = _read_resource(Resource(segment.key.url), downloads)
        iv = segment.number if segment.key.iv is None else segment.key.iv
        media = decrypt_segment(media, key, iv)
        if b"ftyp" not in header[:8]:  # The header may or may not be encrypted too.
            header = decrypt_segment(header, key, iv)
    if can_demux(header + media):
        return demux(header + media, qp=qp)
    reader = FragmentReader(qp)
    return reader.read(header) + reader.read(media)


def _read_resource(resource: Resource | None, downloads: _DownloadsByUrl) -> bytes:
    if resource is None:
        return b""
    pieces = downloads.get(normalize_url(resource.url), ())
    if resource.range:
        return read_range(pieces, resource.range.offset, resource.range.end)
    return read_range(pieces, 0)


def _first_download_s(resource: Resource, downloads: _DownloadsByUrl) -> float | None:
    start = resource.range.offset if resource.range else 0
    pieces = downloads.get(normalize_url(resource.url), ())
    return min((piece.time_s for piece in pieces if piece.offset <= start < piece.end), default=None)


def _playlist_entries(source: str, downloads: Sequence[Download]) -> list[_PlaylistEntry]:
    """Returns the entries of every version of the playlists that `source` leads to, and of no others."""
    playlist_numbers = {normalize_url(source): 0}
    variables: dict[str, str] = {}
    live_timeline = LiveTimeline()
    live = False
    entries = _EntryList()
    for download in sorted(downloads, key=lambda download: download.time_s):
        number = playlist_numbers.get(normalize_url(download.url))
        if number is None or not is_playlist(download):
            continue
        playlist = _read_playlist(download, variables)
        variables |= playlist.variables
        live = live or bool(playlist.live)  # This stays True, as the last version does not look live.
        for rendition in playlist.renditions:
            if rendition.playlist and rendition.kind != "text":
                playlist_numbers.setdefault(normalize_url(rendition.playlist), len(playlist_numbers))
            timeline = live_timeline if live else LiveTimeline()
            on_timeline = timeline.add(number, rendition, download.time_s)
            for listed, placed in zip(rendition.segments, on_timeline.segments, strict=True):
                entry = _PlaylistEntry(number, replace(listed, ad=placed.ad), placed.start_s or 0.0, live)
                entries.add(entry, download.time_s)
    return list(entries.by_place.values())


def _read_playlist(download: Download, variables: dict[str, str]) -> Manifest:
    try:
        text = decode_text(read_range([download], 0, MAX_MANIFEST_BYTES))
        return read_manifest(text, download.final_url, variables)
    except ManifestError as error:
        raise MediaError(f"a playlist cannot be read: {error}") from error


class _EntryList:
    """Keeps one entry for each place, which is a rendition and a start, however often that is listed."""

    def __init__(self) -> None:
        self.by_place: dict[tuple[int, float], _PlaylistEntry] = {}
        self._last_places: dict[tuple[int, Resource], tuple[int, float]] = {}

    def add(self, entry: _PlaylistEntry, playlist_time_s: float) -> None:
        """Adds an entry. If it reuses a URL, downloads from `playlist_time_s` on belong to the new entry."""
        place = (entry.rendition, round(entry.start_s, 2))
        if place in self.by_place:
            return
        earlier_place = self._last_places.get((entry.rendition, entry.segment.media))
        if entry.live and earlier_place:
            self.by_place[earlier_place] = replace(self.by_place[earlier_place], until_s=playlist_time_s)
            entry = replace(entry, since_s=playlist_time_s)
        self.by_place[place] = entry
        self._last_places[entry.rendition, entry.segment.media] = place
