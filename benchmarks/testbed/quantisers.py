"""Encodes clips with chosen settings, and asks FFmpeg and the encoders for their quantisers.

Quantisers come as one value for each frame, in decoding order, with None for an I-frame.
"""

import csv
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from statistics import mean
from typing import Any, cast

import av
import av.logging
from av.bitstream import BitStreamFilterContext
from av.video.frame import PictureType

from benchmarks.testbed.clips import HIGH, Clip
from collector.recorder.cache import cache_folder

FrameQps = list[float | None]
# The `slice_type` of an I-slice, modulo 5, and the `frame_type` of a frame that refers to no other.
_I_SLICE = 2
_INTRA_FRAME_TYPES = {"vp9": (0,), "av1": (0, 2)}


class _ClipWithoutAq(Clip):
    """Stands for `HIGH`, encoded again without adaptive quantisation, so that its headers can be trusted."""

    @property
    def file(self) -> Path:
        digest = hashlib.sha256(bytes(HIGH.file) + Path(__file__).read_bytes()).hexdigest()[:16]
        return cache_folder(f"clip-without-aq-{digest}", self._encode) / "clip.mp4"

    def _encode(self, folder: Path) -> None:
        options = {"preset": "superfast", "x264-params": "scenecut=0:aq-mode=0:mbtree=0", "b": "700k"}
        with av.open(str(HIGH.file)) as source:
            pictures = encode(folder / "pictures.mp4", source.decode(video=0), "libx264", options)
        with av.open(str(pictures)) as video, av.open(str(HIGH.file)) as audio:
            _mux([video.streams.video[0], audio.streams.audio[0]], folder / "clip.mp4", "mp4", {})


RATE_CONTROLLED_H264 = _ClipWithoutAq(HIGH.number, HIGH.width, HIGH.height, HIGH.kbps)


def encode(
    file: Path,
    frames: Iterable[av.VideoFrame],
    encoder: str,
    options: Mapping[str, str],
    *,
    fps: int = 30,
    pixel_format: str = "yuv420p",
) -> Path:
    """Encodes the frames into `file`, with a keyframe every two seconds unless `options` has another `g`."""
    os.environ.setdefault("SVT_LOG", "1")  # SVT-AV1 otherwise prints its settings.
    options = {"g": str(2 * fps), **options}
    if encoder == "libx265":
        file.with_suffix(".csv").unlink(missing_ok=True)
        log = f"log-level=error:csv-log-level=1:csv={file.with_suffix('.csv')}"
        options["x265-params"] = f"{log}:{options.get('x265-params', '')}".rstrip(":")
    with av.open(str(file), "w") as output:
        stream = cast(av.VideoStream, output.add_stream(encoder, rate=fps, options=options))
        stream.codec_context.pix_fmt = pixel_format
        for number, frame in enumerate(frames):
            if number == 0:
                stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
            frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, fps), PictureType.NONE
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file


def remux(source: Path, file: Path, container: str, **options: str) -> Path:
    """Copies the video of `source` into another container."""
    with av.open(str(source)) as original:
        _mux([original.streams.video[0]], file, container, options)
    return file


def _mux(tracks: Sequence[Any], file: Path, container: str, options: dict[str, str]) -> None:
    with av.open(str(file), "w", format=container, options=options) as output:
        copies = [output.add_stream_from_template(track, opaque=True) for track in tracks]
        for track, copy in zip(tracks, copies, strict=True):
            for packet in track.container.demux(track):
                if packet.size:
                    packet.stream = copy
                    output.mux(packet)


def fragmented(source: Path, file: Path, *more_flags: str) -> Path:
    """Copies the video of `source` into MP4 fragments, as Media Source Extensions take them."""
    flags = "+".join(["frag_keyframe", "delay_moov", "default_base_moof", *more_flags])
    return remux(source, file, "mp4", movflags=flags)


def mean_qp(qps: Sequence[float | None]) -> float:
    """Averages each group of pictures without its I-frame, and then the groups."""
    groups = [list(group) for is_intra, group in groupby(qps, lambda qp: qp is None) if not is_intra]
    return mean(mean(cast(list[float], group)) for group in groups)


def segment_qps(clip: Clip) -> list[float]:
    """Returns the true mean quantiser of each of the clip's segments."""
    qps, step = true_qps(clip.file), clip.frames_per_segment
    return [mean_qp(qps[first : first + step]) for first in range(0, len(qps), step)]


def true_qps(file: Path) -> FrameQps:
    """Returns each frame's mean over its blocks, by FFmpeg's decoder or, for H.265, by x265's log.

    Nothing reports that for AV1, whose quantiser is `base_q_idx` by definition.
    """
    with av.open(str(file)) as container:
        decoder = container.streams.video[0].codec_context
        if decoder.codec.canonical_name == "av1":
            return header_qps(file)
        if decoder.name == "hevc":
            with file.with_suffix(".csv").open() as log:
                rows = [
                    row
                    for row in csv.DictReader(log, skipinitialspace=True)
                    if "SLICE" in (row["Type"] or "")
                ]
            return [None if row["Type"][0] in "Ii" else float(row["QP"]) for row in rows]
        decoder.options = {"export_side_data": "venc_params"}
        decoding_order = []
        by_time: dict[int | None, float | None] = {}
        for packet in container.demux(video=0):
            if packet.size:
                decoding_order.append(packet.pts)
            by_time |= {frame.pts: _mean_of_blocks(frame) for frame in packet.decode()}
    return [by_time[time] for time in decoding_order]


def _mean_of_blocks(frame: Any) -> float | None:
    if frame.pict_type == PictureType.I:
        return None
    parameters = frame.side_data["VIDEO_ENC_PARAMS"]
    blocks = [parameters.block_params(index) for index in range(parameters.nb_blocks)]
    area = sum(block.w * block.h for block in blocks) or 1
    return float(parameters.qp + sum(block.delta_qp * block.w * block.h for block in blocks) / area)


def header_qps(file: Path) -> FrameQps:
    """Returns what the headers say, by FFmpeg's `trace_headers`. A frame's slices weigh the same."""
    with av.open(str(file)) as container:
        codec = container.streams.video[0].codec_context.codec.canonical_name
        samples = _traced_fields(container)
    if codec in _INTRA_FRAME_TYPES:
        return list(_shown_indices(samples, _INTRA_FRAME_TYPES[codec]))
    qps: FrameQps = []
    initial_qp = offset = 0
    for fields in samples:
        slice_qps = []
        for name, value in fields:
            if name.endswith("init_qp_minus26"):
                initial_qp = 26 + value
            elif name == "bit_depth_luma_minus8" and codec == "h264":
                offset = 6 * value
            elif name == "slice_qp_delta":
                slice_qps.append(initial_qp + value + offset)
        is_intra = all(value % 5 == _I_SLICE for name, value in fields if name == "slice_type")
        qps.append(None if is_intra else mean(slice_qps))
    return qps


def _shown_indices(
    samples: list[list[tuple[str, int]]], intra_types: tuple[int, ...]
) -> Iterator[float | None]:
    slots: dict[int, float | None] = {}
    for fields in samples:
        frame: dict[str, int] = {}
        for name, value in fields:
            frame[name] = value
            if name == "frame_to_show_map_idx":
                yield slots[value]
            elif name == "base_q_idx":
                index = None if frame["frame_type"] in intra_types else value
                refreshed = frame.pop("refresh_frame_flags", 0xFF)
                slots |= {slot: index for slot in range(8) if refreshed >> slot & 1}
                if frame["show_frame"]:
                    yield index


def _traced_fields(container: av.container.InputContainer) -> list[list[tuple[str, int]]]:
    """Returns the header fields of each sample. Those of the decoder's configuration go with the first."""
    samples = []
    av.logging.set_level(av.logging.INFO)
    try:
        with av.logging.Capture() as log:
            tracer = BitStreamFilterContext("trace_headers", container.streams.video[0])
            for packet in container.demux(video=0):
                if packet.size:
                    tracer.filter(packet)
                    lines = [message.split() for _, _, message in log if " = " in message]
                    samples.append([(words[1], int(words[-1])) for words in lines])
                    log.clear()
    finally:
        av.logging.set_level(None)
    return samples
