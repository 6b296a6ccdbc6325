"""Measures how well and how cheaply the quantiser is read, beside FFmpeg's `trace_headers` and its decoder.

    python -m benchmarks.qp accuracy [VIDEO...]
    python -m benchmarks.qp players
    python -m benchmarks.qp cost

`accuracy` encodes the start of each video, or else of the lab's test patterns, and the first of them again
between black bars. It compares each chunk of about 2 s with the mean over its frames' blocks.
`players` does the same for the segments of sessions that stock players and the browser itself played.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, islice, pairwise
from pathlib import Path
from statistics import mean

import av
import numpy as np

from benchmarks.testbed.append_reader import AppendReader, Forwarded, append_reader
from benchmarks.testbed.cases import CASES
from benchmarks.testbed.packaging import package
from benchmarks.testbed.quantisers import (
    RATE_CONTROLLED_H264,
    encode,
    fragmented,
    header_qps,
    mean_qp,
    remux,
    segment_qps,
    true_qps,
)
from benchmarks.testbed.run import start_measuring, wait_for_session
from benchmarks.testbed.site import site
from collector.lab.contents import TEST_PATTERNS, choose_content, generate_frames
from collector.media.appends import Append, appended_chunks
from collector.media.downloads import Download
from collector.media.progressive import progressive_chunks
from collector.media.qp.reader import QpReader

_FRAMES, _WIDTH, _BAR_PX = 120, 640, 48
_VBV = {"b": "500k", "maxrate": "500k", "bufsize": "500k"}
_VP9_LIVE = {"b": "500k", "deadline": "realtime", "cpu-used": "8"}
_ENCODES: dict[str, tuple[str, dict[str, str]]] = {
    "x264, fixed QP": ("libx264", {"qp": "30"}),
    "x264, no AQ, CRF": ("libx264", {"x264-params": "aq-mode=0:mbtree=0"}),
    "x264, no AQ, capped bitrate": ("libx264", {"preset": "ultrafast", **_VBV}),
    "x264, defaults": ("libx264", {}),
    "x265, fixed QP": ("libx265", {"preset": "veryfast", "x265-params": "qp=30"}),
    "x265, defaults": ("libx265", {}),
    "x265, no B-frames": ("libx265", {"preset": "veryfast", "x265-params": "bframes=0"}),
    "libvpx, CRF": ("libvpx-vp9", {"crf": "32", "b": "0", "cpu-used": "5"}),
    "libvpx, live with cyclic refresh": ("libvpx-vp9", {**_VP9_LIVE, "aq-mode": "3"}),
    "libvpx, variance AQ": ("libvpx-vp9", {"b": "500k", "cpu-used": "5", "aq-mode": "1"}),
    "SVT-AV1, CRF": ("libsvtav1", {"preset": "10"}),
}
_PLAYER_CASES = (
    "hls.js, TS", "dash.js", "Shaka, HLS with TS", "video.js, TS", "hand-written MSE player",
    "MSE in a worker", "browser's HLS, fMP4", "progressive MP4", "AES-128, hls.js", "AES-128, browser's HLS",
    "VP9 and Opus in WebM, Shaka", "AV1, dash.js",
)  # fmt: skip
_COST_FPS, _COST_S = 60, 4
_COST_ENCODES: dict[str, tuple[str, dict[str, str]]] = {
    "H.264": ("libx264", {"preset": "superfast"}),
    "H.264, 4 slices": ("libx264", {"preset": "superfast", "slices": "4"}),
    "H.265": ("libx265", {"preset": "ultrafast"}),
    "VP9": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8"}),
    "AV1": ("libsvtav1", {"preset": "12"}),
}


def _small_frames(name: str, bar_px: int = 0) -> Iterator[av.VideoFrame]:
    content = choose_content(name)
    width = min(content.width, _WIDTH)
    for frame in islice(content.frames(), _FRAMES):
        small = frame.reformat(width, content.height * width // content.width // 8 * 8, "rgb24").to_ndarray()
        padded = np.pad(small, ((bar_px, bar_px), (0, 0), (0, 0)))
        yield av.VideoFrame.from_ndarray(padded.astype(np.uint8), format="rgb24").reformat(format="yuv420p")


def _chunk_errors(file: Path) -> Iterator[tuple[float | None, float]]:
    """Yields our error for each chunk, or None where we give no value, and that of the bare headers."""
    reader = QpReader()
    chunks, _ = reader.finish(progressive_chunks([Download("", "", 0.0, 0, file)], reader))
    truth, headers = true_qps(file), header_qps(file)
    borders = accumulate((round(chunk.duration_s * chunk.fps) for chunk in chunks), initial=0)
    for chunk, (first, stop) in zip(chunks, pairwise(borders), strict=True):
        if any(qp is not None for qp in truth[first:stop]):
            true_qp = mean_qp(truth[first:stop])
            yield None if chunk.qp is None else chunk.qp - true_qp, mean_qp(headers[first:stop]) - true_qp


def _mean_and_worst(errors: list[float]) -> str:
    return f"{mean(errors):+.2f}, {max(errors, key=abs):+.2f}" if errors else "unknown"


def _print_accuracy(names: list[str], folder: Path) -> None:
    contents = [list(_small_frames(name)) for name in names] + [list(_small_frames(names[0], _BAR_PX))]
    print("| encode | chunks with a value | our error: mean, worst | the headers' error: mean, worst |")
    print("|---|---|---|---|")
    for label, (encoder, options) in _ENCODES.items():
        errors: list[tuple[float | None, float]] = []
        for frames in contents:
            errors += _chunk_errors(encode(folder / "clip.mp4", frames, encoder, options))
        ours = [error for error, _ in errors if error is not None]
        headers = _mean_and_worst([error for _, error in errors])
        print(f"| {label} | {len(ours)} of {len(errors)} | {_mean_and_worst(ours)} | {headers} |", flush=True)


def _print_players(folder: Path) -> None:
    print("| case | codec | segments | worst error |")
    print("|---|---|---|---|")
    for case in CASES:
        if case.name not in _PLAYER_CASES:
            continue
        clip = RATE_CONTROLLED_H264 if case.clips[0].codec == "h264" else case.clips[0]
        with site(package(case.packaging, clip)) as served:
            if case.delivery:
                case.delivery(served)
            session = wait_for_session(start_measuring(folder, served.url + case.path, "--seconds", "3"))
        segments = session["segments"]
        if session["video_qp"] is None:
            worst = session["unknown"]["video_qp"]
        else:
            errors = [segment["qp"] - qp for segment, qp in zip(segments, segment_qps(clip), strict=False)]
            worst = f"{max(errors, key=abs):+.2f}"
        print(f"| {case.name} | {clip.codec} | {len(segments)} | {worst} |", flush=True)


def _cpu_s(work: Callable[[], object], runs: int = 5) -> float:
    times_s = []
    for _ in range(runs):
        began_s = time.process_time()
        work()
        times_s.append(time.process_time() - began_s)
    return min(times_s)


def _added_s(read: Callable[[QpReader | None], object]) -> float:
    return _cpu_s(lambda: read(QpReader())) - _cpu_s(lambda: read(None))


def _appended_mp4_added_s(file: Path, page: AppendReader) -> tuple[float, float]:
    """Returns what the quantiser adds to the page script's time, and to the collector's."""

    def collect(forwarded: Forwarded, qp: QpReader | None) -> None:
        appended_chunks(forwarded.appends(file.with_suffix(".appended")), qp)

    data = file.read_bytes()
    with_qp, without = (
        # The page's clock is a wall clock, so the quickest of several minutes of media counts.
        min(
            (page.feed(data, frame_headers=wanted, repeats=60 // _COST_S) for _ in range(3)),
            key=lambda run: run.page_s,
        )
        for wanted in (True, False)
    )
    collector_s = _cpu_s(lambda: collect(with_qp, QpReader())) - _cpu_s(lambda: collect(without, None))
    return with_qp.page_s - without.page_s, collector_s


def _decode(file: Path) -> None:
    with av.open(str(file)) as container:
        for _ in container.decode(video=0):
            pass


def _print_cost(folder: Path, page: AppendReader) -> None:
    print(f"CPU seconds for a minute of 1080p at {_COST_FPS} fps and 8 Mbit/s")
    print("| codec | MSE, MP4: page | collector | MSE, TS or WebM | MP4 file | `trace_headers` | decoding |")
    print("|---|---|---|---|---|---|---|")
    for label, (encoder, options) in _COST_ENCODES.items():
        frames = generate_frames("testsrc2", f"size=1920x1080:rate={_COST_FPS}:duration={_COST_S}")
        file = encode(folder / "clip.mp4", frames, encoder, {"b": "8M", **options}, fps=_COST_FPS)
        container, mime_type = ("mpegts", "video/mp2t") if "H.26" in label else ("webm", "video/webm")
        whole = remux(file, folder / "whole", container)
        costs_s = [
            *_appended_mp4_added_s(fragmented(file, folder / "fragments.mp4"), page),
            _added_s(
                partial(appended_chunks, [Append(0.0, 0, mime_type, 0.0, whole, 0, whole.stat().st_size)])
            ),
            _added_s(partial(progressive_chunks, [Download("", "", 0.0, 0, file)])),
            _cpu_s(partial(header_qps, file)),
            _cpu_s(partial(_decode, file), runs=1),
        ]
        cells = " | ".join(f"{cost_s * 60 / _COST_S:.2f}" for cost_s in costs_s)
        print(f"| {label} | {cells} |", flush=True)


def main() -> None:
    """Prints the table of errors or of costs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["accuracy", "players", "cost"])
    parser.add_argument("videos", nargs="*", default=list(TEST_PATTERNS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.table == "accuracy":
            _print_accuracy(arguments.videos, Path(folder))
        elif arguments.table == "players":
            _print_players(Path(folder))
        else:
            with append_reader() as page:
                _print_cost(Path(folder), page)


if __name__ == "__main__":
    main()
