"""Packs test clips for each way of delivering video, without encoding them again."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import av

from benchmarks.testbed.clips import SEGMENT_S, Clip
from collector.recorder.cache import cache_folder

_AUDIO_AND_OVERHEAD_KBPS = 150


def package(kind: str, *clips: Clip) -> Path:
    """Returns a cached folder that holds the clips packed as `kind`, a key of `_PACKERS`.

    Segments are named `<track>-<number from 1>`, and the audio track comes last.
    """
    recipe = repr((kind, [clip.file for clip in clips])).encode() + Path(__file__).read_bytes()
    name = f"package-{hashlib.sha256(recipe).hexdigest()[:16]}"
    return cache_folder(name, lambda folder: _PACKERS[kind](folder, clips))


def _remux(clips: Sequence[Clip], file: Path, container: str, **options: str) -> None:
    """Copies every clip's picture, and the first clip's sound, into `file`."""
    sources = [av.open(str(clip.file)) for clip in clips]
    with av.open(str(file), "w", format=container, options=options) as output:
        tracks = [*(source.streams.video[0] for source in sources), *sources[0].streams.audio]
        copies = {id(track): output.add_stream_from_template(track, opaque=True) for track in tracks}
        packets = []
        for source in sources:
            for packet in source.demux():
                if packet.dts is not None and packet.size and id(packet.stream) in copies:
                    packets.append((packet.dts * packet.time_base, packet, copies[id(packet.stream)]))
        for _, packet, copy in sorted(packets, key=lambda item: item[0]):
            packet.stream = copy
            output.mux(packet)
    for source in sources:
        source.close()


def _pack_dash(folder: Path, clips: Sequence[Clip], **options: str) -> None:
    """Writes DASH with one track for each stream. MP4 segments also get HLS playlists."""
    _remux(
        clips,
        folder / "manifest.mpd",
        "dash",
        seg_duration=str(SEGMENT_S),
        hls_playlist="1",
        adaptation_sets="id=0,streams=v id=1,streams=a" if clips[0].audio else "id=0,streams=v",
        init_seg_name="init-$RepresentationID$.$ext$",
        media_seg_name="$RepresentationID$-$Number$.$ext$",
        **options,
    )


def _pack_hls_ts(folder: Path, clips: Sequence[Clip]) -> None:
    """Writes HLS with MPEG-TS segments, each of which holds both picture and sound."""
    master = ["#EXTM3U"]
    for track, clip in enumerate(clips):
        _remux(
            [clip],
            folder / f"media_{track}.m3u8",
            "hls",
            hls_time=str(SEGMENT_S),
            hls_playlist_type="vod",
            start_number="1",
            hls_segment_filename=str(folder / f"{track}-%d.ts"),
        )
        codecs = "avc1.64001e,mp4a.40.2" if clip.audio else "avc1.64001e"
        size = f"{clip.width}x{clip.height}"
        bandwidth = (clip.kbps + _AUDIO_AND_OVERHEAD_KBPS) * 1000
        master.append(f'#EXT-X-STREAM-INF:BANDWIDTH={bandwidth},RESOLUTION={size},CODECS="{codecs}"')
        master.append(f"media_{track}.m3u8")
    (folder / "master.m3u8").write_text("\n".join(master) + "\n")


_PACKERS: dict[str, Callable[[Path, Sequence[Clip]], None]] = {
    "fmp4": lambda folder, clips: _pack_dash(folder, clips, dash_segment_type="mp4"),
    "fmp4, one file": lambda folder, clips: _pack_dash(
        folder, clips, single_file="1", single_file_name="track-$RepresentationID$.mp4"
    ),
    "webm": lambda folder, clips: _pack_dash(folder, clips, dash_segment_type="webm"),
    "ts": _pack_hls_ts,
    "mp4": lambda folder, clips: _remux(clips, folder / "video.mp4", "mp4", movflags="faststart"),
    "mp4, index last": lambda folder, clips: _remux(clips, folder / "video.mp4", "mp4"),
    "mp4, fragmented": lambda folder, clips: _remux(
        clips, folder / "video.mp4", "mp4", movflags="frag_keyframe+empty_moov+default_base_moof"
    ),
}
