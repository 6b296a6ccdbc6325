"""Chunks of a stream that the browser's own HLS player downloaded, placed on its timeline."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import inf
from urllib.parse import unquote

from collector.media.demux import can_demux, demux
from collector.media.downloads import Download, address, read_range
from collector.media.manifests.live import LiveTimeline
from collector.media.manifests.model import ListedSegment, ManifestError, Resource
from collector.media.manifests.reader import MAX_BYTES, decode, read_manifest
from collector.media.mp4.fragments import LONGEST_CHUNK_S, FragmentReader
from collector.media.samples import MediaError, Samples
from storage.recording import Chunk

Files = dict[str, list[Download]]


@dataclass(frozen=True)
class _Slot:
    """A playlist's entry, at `start_s` on the timeline that all variants share.

    A live playlist may use a name again. The downloads of it from `since_s` to `until_s` are this entry's.
    """

    rendition: int
    segment: ListedSegment
    start_s: float
    live: bool
    since_s: float = -inf
    until_s: float = inf

    def follows(self, start_s: float) -> bool:
        """Whether it comes after the segment at `start_s`. Variants are cut a few frames apart."""
        return self.start_s > start_s + (self.segment.duration_s or 1) / 4

    def own_files(self, files: Files) -> Files:
        if (self.since_s, self.until_s) == (-inf, inf):
            return files
        name = address(self.segment.media.url)
        return files | {name: [d for d in files.get(name, ()) if self.since_s <= d.time_s < self.until_s]}


def is_playlist(download: Download) -> bool:
    return download.offset == 0 and b"#EXTM3U" in read_range([download], 0, 16)


def hls_chunks(
    source: str, downloads: Sequence[Download], played: Collection[str] = ()
) -> tuple[list[Chunk], str | None]:
    """The chunks, and why any downloaded segment is missing from them.

    The browser opens a playlist's first segment to see what it holds, and joins a live stream further on.
    `played`, the ends of the paths that it fetched in earnest, tells where.
    """
    files: Files = defaultdict(list)
    for download in downloads:
        files[address(download.url)].append(download)
    fetched = [
        (slot, time_s)
        for slot in _slots(source, downloads)
        if (time_s := _fetched_at(slot.segment.media, slot.own_files(files))) is not None
    ]
    endings = tuple(map(unquote, played))
    in_earnest = (s for s, _ in fetched if address(s.segment.media.url).partition("?")[0].endswith(endings))
    joined = min(in_earnest, key=lambda slot: slot.start_s, default=None)
    chunks: list[Chunk] = []
    unread = None
    ends: dict[str, dict[float, float]] = defaultdict(dict)
    for slot, time_s in sorted(fetched, key=lambda pair: (pair[0].start_s, pair[1])):
        if slot.live and joined and joined.follows(slot.start_s):
            continue
        try:
            tracks = _read(slot.segment, slot.own_files(files))
        except MediaError as error:
            unread = unread or str(error)
            continue
        read = [c for samples in tracks for c in samples.chunks(time_s, LONGEST_CHUNK_S, 0, slot.rendition)]
        for kind in ("video", "audio"):
            if own := [chunk for chunk in read if chunk.kind == kind]:
                start_s = _place(slot, ends[kind])
                chunks += [
                    replace(c, start_s=round(c.start_s - own[0].start_s + start_s, 6), ad=slot.segment.ad)
                    for c in own
                ]
                ends[kind][slot.start_s] = start_s + sum(chunk.duration_s for chunk in own)
    return chunks, unread


def decrypt_segment(data: bytes, key: bytes, iv: int) -> bytes:
    """Decrypt an AES-128 segment. The padding is left on: neither container minds a few bytes at its end.

    Raises:
        MediaError: `key` is not 16 bytes long, as when its download was not seen.
    """
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    if len(key) != 16:
        raise MediaError("the segments are encrypted, and their key was not seen")
    return Cipher(algorithms.AES(key), modes.CBC((iv % 2**128).to_bytes(16))).decryptor().update(data)


def _place(slot: _Slot, ends: dict[float, float]) -> float:
    """Return where the player puts a segment. `ends` has the real end of each one by its listed start.

    The player lays segments end to end, and their real lengths differ a little from the playlist's.
    A live timeline begins where the player joins, not where the playlist does.
    """
    previous_end_s = max((end_s for start_s, end_s in ends.items() if slot.follows(start_s)), default=0.0)
    if slot.live or slot.segment.start_s is None or abs(previous_end_s - slot.start_s) < 1:
        return previous_end_s
    return slot.start_s


def _read(segment: ListedSegment, files: Files) -> list[Samples]:
    header, media = _bytes(segment.header, files), _bytes(segment.media, files)
    if segment.key:
        key = _bytes(Resource(segment.key.url), files)
        iv = segment.number if segment.key.iv is None else segment.key.iv
        media = decrypt_segment(media, key, iv)
        header = header if b"ftyp" in header[:8] else decrypt_segment(header, key, iv)
    if can_demux(header + media):
        return demux(header + media)
    reader = FragmentReader()
    return reader.read(header) + reader.read(media)


def _bytes(resource: Resource | None, files: Files) -> bytes:
    if resource is None:
        return b""
    start, stop = (resource.range.offset, resource.range.end) if resource.range else (0, None)
    return read_range(files.get(address(resource.url), ()), start, stop)


def _fetched_at(resource: Resource, files: Files) -> float | None:
    start = resource.range.offset if resource.range else 0
    return min(
        (d.time_s for d in files.get(address(resource.url), ()) if d.offset <= start < d.end), default=None
    )


def _slots(source: str, downloads: Sequence[Download]) -> list[_Slot]:
    """The entries of every version of every playlist that `source` leads to; a page may play others too."""
    renditions = {address(source): 0}
    variables: dict[str, str] = {}
    timeline = LiveTimeline()
    live = False
    slots: dict[tuple[int, float], _Slot] = {}
    last_use: dict[tuple[int, Resource], tuple[int, float]] = {}
    for download in sorted(downloads, key=lambda download: download.time_s):
        number = renditions.get(address(download.url))
        if number is None or not is_playlist(download):
            continue
        try:
            text = decode(read_range([download], 0, MAX_BYTES))
            playlist = read_manifest(text, download.final_url, variables)
        except ManifestError as error:
            raise MediaError(f"a playlist cannot be read: {error}") from error
        variables |= playlist.variables
        live = live or bool(playlist.live)  # The last version of a live playlist has an end.
        for rendition in playlist.renditions:
            if rendition.playlist and rendition.kind != "text":
                renditions.setdefault(address(rendition.playlist), len(renditions))
            placed = (timeline if live else LiveTimeline()).add(number, rendition, download.time_s)
            for listed, segment in zip(rendition.segments, placed.segments, strict=True):
                start_s = segment.start_s or 0.0
                key = (number, round(start_s, 2))
                if key in slots:
                    continue
                slots[key] = _Slot(number, replace(listed, ad=segment.ad), start_s, live)
                if live and (earlier := last_use.get((number, segment.media))):
                    slots[earlier] = replace(slots[earlier], until_s=download.time_s)
                    slots[key] = replace(slots[key], since_s=download.time_s)
                last_use[number, segment.media] = key
    return list(slots.values())
