"""Packs test clips for each way of delivering video, without encoding them again."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import av

from benchmarks.testbed.clips import SEGMENT_S, Clip
from collector.recorder.cache import cache_folder


def package(kind: str, *clips: Clip) -> Path:
    """A folder of the clips as `kind`. Segments are named `<track>-<number from 1>`, the audio track last."""
    recipe = repr((kind, [clip.file for clip in clips])).encode() + Path(__file__).read_bytes()
    name = f"package-{hashlib.sha256(recipe).hexdigest()[:16]}"
    return cache_folder(name, lambda folder: _PACKERS[kind](folder, clips))


def _remux(clips: Sequence[Clip], file: Path, container: str, **options: str) -> None:
    """Every clip's picture, and the first one's sound."""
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


def _separate_tracks(folder: Path, clips: Sequence[Clip], **options: str) -> None:
    """DASH, and for MP4 the same segments as HLS."""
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


def _transport_stream(folder: Path, clips: Sequence[Clip], **options: str) -> None:
    master = ["#EXTM3U"]
    for track, clip in enumerate(clips):
        _remux(
            [clip],
            folder / f"media_{track}.m3u8",
            "hls",
            hls_time=str(SEGMENT_S),
            hls_playlist_type="vod",
            start_number="1",
            **({"hls_segment_filename": str(folder / f"{track}-%d.ts")} | options),
        )
        codecs = "avc1.64001e" + (",mp4a.40.2" if clip.audio else "")
        size = f"{clip.width}x{clip.height}"
        master += [
            f'#EXT-X-STREAM-INF:BANDWIDTH={(clip.kbps + 150) * 1000},RESOLUTION={size},CODECS="{codecs}"'
        ]
        master += [f"media_{track}.m3u8"]
    (folder / "master.m3u8").write_text("\n".join(master) + "\n")


_PACKERS: dict[str, Callable[[Path, Sequence[Clip]], None]] = {
    "fmp4": lambda folder, clips: _separate_tracks(folder, clips, dash_segment_type="mp4"),
    "fmp4, one file": lambda folder, clips: _separate_tracks(
        folder, clips, single_file="1", single_file_name="track-$RepresentationID$.mp4"
    ),
    "webm": lambda folder, clips: _separate_tracks(folder, clips, dash_segment_type="webm"),
    "ts": _transport_stream,
    "mp4": lambda folder, clips: _remux(clips, folder / "video.mp4", "mp4", movflags="faststart"),
    "mp4, index last": lambda folder, clips: _remux(clips, folder / "video.mp4", "mp4"),
    "mp4, fragmented": lambda folder, clips: _remux(
        clips, folder / "video.mp4", "mp4", movflags="frag_keyframe+empty_moov+default_base_moof"
    ),
}
