"""Chunks of a stream that the browser's own HLS player downloaded, placed on its timeline."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

import m3u8
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from collector.media.demux import can_demux, demux
from collector.media.downloads import Download, read_range
from collector.media.fragments import LONGEST_CHUNK_S, FragmentReader
from collector.media.samples import MediaError, Samples
from storage.recording import Chunk

_MAX_PLAYLIST_BYTES = 20_000_000


@dataclass(frozen=True)
class _Part:
    url: str
    start: int = 0
    stop: int | None = None


@dataclass(frozen=True)
class _Slot:
    """A playlist's entry. `start_s` is None when live: that timeline begins where the player joins."""

    rendition: int
    sequence: int
    start_s: float | None
    media: _Part
    header: _Part | None
    key: _Part | None
    iv: int


def is_playlist(download: Download) -> bool:
    return download.offset == 0 and b"#EXTM3U" in read_range([download], 0, 16)


def hls_chunks(
    source: str, downloads: Sequence[Download], played: Collection[str] = ()
) -> tuple[list[Chunk], str | None]:
    """The chunks, and why any downloaded segment is missing from them.

    The browser opens a playlist's first segment to see what it holds, and joins a live stream further on.
    `played`, the ends of the paths that it fetched in earnest, tells where.
    """
    files: dict[str, list[Download]] = defaultdict(list)
    for download in downloads:
        files[_key(download.url)].append(download)
    fetched = [
        (time_s, slot)
        for slot in _slots(source, downloads)
        if (time_s := _fetched_at(slot.media, files)) is not None
    ]
    endings = tuple(map(unquote, played))
    joined = min(
        (slot.sequence for _, slot in fetched if slot.media.url.partition("?")[0].endswith(endings)),
        default=0,
    )
    fetched = [
        (time_s, slot) for time_s, slot in fetched if slot.start_s is not None or slot.sequence >= joined
    ]
    chunks: list[Chunk] = []
    unread = None
    ends: dict[str, dict[int, float]] = defaultdict(dict)
    for time_s, slot in sorted(fetched, key=lambda pair: (pair[1].sequence, pair[0])):
        try:
            tracks = _read(slot, files)
        except MediaError as error:
            unread = unread or str(error)
            continue
        read = [c for samples in tracks for c in samples.chunks(time_s, LONGEST_CHUNK_S, 0, slot.rendition)]
        for kind in {chunk.kind for chunk in read}:
            own = [chunk for chunk in read if chunk.kind == kind]
            start_s = _place(slot, ends[kind])
            chunks += [replace(c, start_s=round(c.start_s - own[0].start_s + start_s, 6)) for c in own]
            ends[kind][slot.sequence] = start_s + sum(chunk.duration_s for chunk in own)
    return chunks, unread


def _place(slot: _Slot, ends: dict[int, float]) -> float:
    """The player lays segments end to end, and their real lengths differ a little from the playlist's."""
    if slot.start_s is None:
        return max((end for sequence, end in ends.items() if sequence < slot.sequence), default=0.0)
    previous_end = ends.get(slot.sequence - 1, slot.start_s)
    return previous_end if abs(previous_end - slot.start_s) < 1 else slot.start_s


def _read(slot: _Slot, files: dict[str, list[Download]]) -> list[Samples]:
    header, media, key = (
        read_range(files.get(part.url, ()), part.start, part.stop) if part else b""
        for part in (slot.header, slot.media, slot.key)
    )
    if slot.key:
        media = _decrypt(media, key, slot.iv)
        header = header if b"ftyp" in header[:8] else _decrypt(header, key, slot.iv)
    if can_demux(header + media):
        return demux(header + media)
    reader = FragmentReader()
    return reader.read(header) + reader.read(media)


def _decrypt(data: bytes, key: bytes, iv: int) -> bytes:
    """The padding is left on: neither container minds a few bytes at its end."""
    if len(key) != 16:
        raise MediaError("the segments are encrypted, and their key was not seen")
    return Cipher(algorithms.AES(key), modes.CBC((iv % 2**128).to_bytes(16))).decryptor().update(data)


def _fetched_at(part: _Part, files: dict[str, list[Download]]) -> float | None:
    return min((d.time_s for d in files.get(part.url, ()) if d.offset <= part.start < d.end), default=None)


def _slots(source: str, downloads: Sequence[Download]) -> list[_Slot]:
    """The entries of every version of every playlist that `source` leads to; a page may play others too."""
    renditions = {_key(source): 0}
    slots: dict[tuple[int, int], _Slot] = {}
    for download in downloads:
        rendition = renditions.get(_key(download.url))
        if rendition is None or not is_playlist(download):
            continue
        try:
            playlist = m3u8.parse(
                read_range([download], 0, _MAX_PLAYLIST_BYTES).decode("utf-8-sig", "replace")
            )
            for variant in playlist["playlists"] + playlist["media"]:
                if variant.get("uri") and variant.get("type") != "SUBTITLES":
                    renditions.setdefault(_key(urljoin(download.final_url, variant["uri"])), len(renditions))
            for slot in _playlist_slots(playlist, download, rendition):
                slots.setdefault((rendition, slot.sequence), slot)
        except (m3u8.ParseError, ValueError, KeyError, TypeError) as error:
            raise MediaError("a playlist could not be read") from error
    return list(slots.values())


def _playlist_slots(playlist: dict[str, Any], download: Download, rendition: int) -> Iterator[_Slot]:
    start_s = 0.0
    media = _Part("")
    for index, segment in enumerate(entry for entry in playlist["segments"] if "uri" in entry):
        media = _part(download, segment["uri"], segment.get("byterange"), media.stop or 0)
        init, key = segment.get("init_section"), segment.get("key") or {}
        sequence = (playlist["media_sequence"] or 0) + index
        yield _Slot(
            rendition=rendition,
            sequence=sequence,
            start_s=start_s if playlist["is_endlist"] else None,
            media=media,
            header=_part(download, init["uri"], init.get("byterange"), 0) if init else None,
            key=_part(download, key["uri"], None, 0) if key.get("method") == "AES-128" else None,
            iv=int(key["iv"], 16) if key.get("iv") else sequence,
        )
        start_s += segment["duration"]


def _part(playlist: Download, uri: str, byte_range: str | None, previous_stop: int) -> _Part:
    """A range without an offset follows the previous one."""
    url = _key(urljoin(playlist.final_url, uri))
    if not byte_range:
        return _Part(url)
    length, _, offset = byte_range.strip('"').partition("@")
    start = int(offset) if offset else previous_stop
    return _Part(url, start, start + int(length))


def _key(url: str) -> str:
    """The browser escapes what the playlist may not have."""
    return unquote(urldefrag(url).url)
