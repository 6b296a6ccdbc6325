"""Plays clips of known QP in the browser, and checks whether the scores rank them as VMAF does.

    python -m benchmarks.vmaf_ranking [CALM BUSY]

The two contents are test patterns or video files. Each is encoded in each codec at three QPs,
and shown at its own size. VMAF is libvmaf's default model, on the same frames. Start-up and stalls are no
part of VMAF, so a session is ranked by the mean of its seconds' picture scores.
"""

import argparse
import contextlib
import gc
import io
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from statistics import fmean

import av
import av.filter

import qoelab
from collector.lab.campaign.runner import MAX_ATTEMPTS
from collector.lab.contents import choose_content
from collector.lab.ladder import DASH_MANIFEST, Ladder, cached_ladder, normalized_frames, parse_rungs
from collector.lab.server import serve

SIZE = "640x360"
SECONDS = 4
# A fine, a middling and a coarse quantiser of each codec that Chromium decodes everywhere.
QPS = {"h264": (20, 32, 40), "vp9": (60, 140, 200), "av1": (60, 140, 200)}
SCORES = ("extended", "p1203")


@dataclass(frozen=True)
class Played:
    """One encoding of one content, with its VMAF and its mean picture scores."""

    content: str
    codec: str
    qp: int
    vmaf: float
    extended: float
    p1203: float


def vmaf(ladder: Ladder, scratch: Path) -> float:
    """Returns the mean VMAF of a ladder's only rung."""
    log = scratch / "vmaf.json"
    log.unlink(missing_ok=True)
    run_vmaf_filter(ladder, log)
    gc.collect()  # The filter writes its log when it is freed.
    return float(json.loads(log.read_bytes())["pooled_metrics"]["vmaf"]["mean"])


def run_vmaf_filter(ladder: Ladder, log: Path) -> None:
    graph = av.filter.Graph()
    rung = ladder.rungs[0]
    comparison = graph.add("libvmaf", log_path=str(log), log_fmt="json")
    inputs = [
        graph.add_buffer(
            width=rung.width, height=rung.height, format="yuv420p", time_base=1 / ladder.content.fps
        )
        for _ in range(2)
    ]
    for number, source in enumerate(inputs):
        source.link_to(comparison, 0, number)
    sink = graph.add("buffersink")
    comparison.link_to(sink)
    graph.configure()
    for number, pair in enumerate(zip(decoded_frames(ladder), normalized_frames(ladder), strict=False)):
        for source, frame in zip(inputs, pair, strict=True):
            frame.pts, frame.time_base = number, 1 / ladder.content.fps
            source.push(frame)
    for source in inputs:
        source.push(None)
    with contextlib.suppress(av.EOFError):
        while True:
            sink.pull()


def decoded_frames(ladder: Ladder) -> Iterator[av.VideoFrame]:
    folder = cached_ladder(ladder)
    files = [folder / "init-0.mp4", *sorted(folder.glob("segment-0-*"))]
    with av.open(io.BytesIO(b"".join(file.read_bytes() for file in files)), "r") as container:
        yield from container.decode(video=0)


def play(content: str, codec: str, qp: int, scratch: Path) -> Played:
    """Measures one encoding with dash.js, and prints its row."""
    ladder = Ladder(parse_rungs([f"{SIZE}@qp{qp}:{codec}"]), SECONDS, choose_content(content))
    with serve(cached_ladder(ladder)) as origin:
        url = f"{origin.url}/{DASH_MANIFEST}"
        for _ in range(MAX_ATTEMPTS):  # A session is invalid if the machine was short of CPU.
            session = qoelab.measure(url, seconds=30, player="dashjs", display=SIZE, db=scratch / "qoelab.db")
            if session.status != "invalid":
                break
    if session.extended_mos_basis != "qp":
        raise SystemExit(
            f"{content}, {codec} at {qp} has no score from QP: {session.failure_reason or session.unknown}"
        )
    extended = fmean(second.extended_quality or 0 for second in session.seconds)
    p1203 = fmean(second.video_quality for second in session.seconds)
    played = Played(ladder.content.name, codec, qp, vmaf(ladder, scratch), extended, p1203)
    print(
        f"| {played.content} | {codec} | {qp} | {session.video_qp:.1f} | {session.video_bitrate_kbps:,.0f}"
        f" | {played.vmaf:.1f} | {extended:.2f} | {p1203:.2f} |",
        flush=True,
    )
    return played


def print_agreement(title: str, pairs: list[tuple[Played, Played]]) -> None:
    """Prints how many pairs each score puts in VMAF's order."""
    counts = {
        score: sum((getattr(a, score) - getattr(b, score)) * (a.vmaf - b.vmaf) > 0 for a, b in pairs)
        for score in SCORES
    }
    print(f"{title}: " + ", ".join(f"{score} {count} of {len(pairs)}" for score, count in counts.items()))


def main() -> None:
    """Prints a row for each encoding, and how many pairs of each kind are ranked as VMAF ranks them."""
    parser = argparse.ArgumentParser(description="Compare the scores' ranking of played clips with VMAF's.")
    parser.add_argument("contents", nargs="*", default=["calm", "busy"], help="test patterns or video files")
    contents = parser.parse_args().contents
    print("| content | codec | QP | QP read | kbit/s | VMAF | extended | P.1203 |\n" + "|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            play(content, codec, qp, Path(scratch))
            for content, codec in product(contents, QPS)
            for qp in QPS[codec]
        ]
    pairs = [(a, b) for a, b in combinations(rows, 2) if a.codec == b.codec]
    print_agreement("One content at two QPs", [(a, b) for a, b in pairs if a.content == b.content])
    print_agreement("Two contents at one QP", [(a, b) for a, b in pairs if a.qp == b.qp])
    print_agreement(
        "Two contents at two QPs", [(a, b) for a, b in pairs if a.content != b.content and a.qp != b.qp]
    )
    print_agreement("All pairs", list(combinations(rows, 2)))


if __name__ == "__main__":
    main()
