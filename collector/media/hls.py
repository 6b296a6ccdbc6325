"""Chunks of a stream that the browser's own HLS player downloaded, placed on its timeline."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote

from collector.manifests.model import ManifestError, Resource, Segment
from collector.manifests.reader import MAX_BYTES, decode, read_manifest
from collector.media.demux import can_demux, demux
from collector.media.downloads import Download, address, read_range
from collector.media.mp4.fragments import LONGEST_CHUNK_S, FragmentReader
from collector.media.samples import MediaError, Samples
from storage.recording import Chunk

Files = dict[str, list[Download]]


@dataclass(frozen=True)
class _Slot:
    """A playlist's entry. A live timeline begins where the player joins, not where the playlist does."""

    rendition: int
    segment: Segment
    live: bool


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
        if (time_s := _fetched_at(slot.segment.media, files)) is not None
    ]
    endings = tuple(map(unquote, played))
    in_earnest = (
        s.segment for s, _ in fetched if address(s.segment.media.url).partition("?")[0].endswith(endings)
    )
    joined = min((segment.number for segment in in_earnest), default=0)
    chunks: list[Chunk] = []
    unread = None
    ends: dict[str, dict[int, float]] = defaultdict(dict)
    for slot, time_s in sorted(fetched, key=lambda pair: (pair[0].segment.number, pair[1])):
        if slot.live and slot.segment.number < joined:
            continue
        try:
            tracks = _read(slot.segment, files)
        except MediaError as error:
            unread = unread or str(error)
            continue
        read = [c for samples in tracks for c in samples.chunks(time_s, LONGEST_CHUNK_S, 0, slot.rendition)]
        for kind in ("video", "audio"):
            if own := [chunk for chunk in read if chunk.kind == kind]:
                start_s = _place(slot, ends[kind])
                chunks += [replace(c, start_s=round(c.start_s - own[0].start_s + start_s, 6)) for c in own]
                ends[kind][slot.segment.number] = start_s + sum(chunk.duration_s for chunk in own)
    return chunks, unread


def _place(slot: _Slot, ends: dict[int, float]) -> float:
    """The player lays segments end to end, and their real lengths differ a little from the playlist's."""
    number, listed_s = slot.segment.number, slot.segment.start_s
    if slot.live or listed_s is None:
        return max((end_s for earlier, end_s in ends.items() if earlier < number), default=0.0)
    previous_end_s = ends.get(number - 1, listed_s)
    return previous_end_s if abs(previous_end_s - listed_s) < 1 else listed_s


def _read(segment: Segment, files: Files) -> list[Samples]:
    header, media = _bytes(segment.header, files), _bytes(segment.media, files)
    if segment.key:
        key = _bytes(Resource(segment.key.url), files)
        iv = segment.number if segment.key.iv is None else segment.key.iv
        media = _decrypt(media, key, iv)
        header = header if b"ftyp" in header[:8] else _decrypt(header, key, iv)
    if can_demux(header + media):
        return demux(header + media)
    reader = FragmentReader()
    return reader.read(header) + reader.read(media)


def _decrypt(data: bytes, key: bytes, iv: int) -> bytes:
    """The padding is left on: neither container minds a few bytes at its end."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    if len(key) != 16:
        raise MediaError("the segments are encrypted, and their key was not seen")
    return Cipher(algorithms.AES(key), modes.CBC((iv % 2**128).to_bytes(16))).decryptor().update(data)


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
    slots: dict[tuple[int, int], _Slot] = {}
    for download in downloads:
        number = renditions.get(address(download.url))
        if number is None or not is_playlist(download):
            continue
        try:
            playlist = read_manifest(decode(read_range([download], 0, MAX_BYTES)), download.final_url)
        except ManifestError as error:
            raise MediaError(f"a playlist cannot be read: {error}") from error
        for rendition in playlist.renditions:
            if rendition.playlist and rendition.kind != "text":
                renditions.setdefault(address(rendition.playlist), len(renditions))
            for segment in rendition.segments:
                slots.setdefault((number, segment.number), _Slot(number, segment, bool(playlist.live)))
    return list(slots.values())
