"""Computes the coding loss of P.1203.1 in Mode 1, from frame sizes, and in Mode 3, from each frame's QP.

Each second is scored from a "stretch": the frames of its own representation within about 10 s of it.
The symbols are those of `scoring.p1203.video`.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from scoring.p1203.clock import BITRATE_WINDOW_S, Clock
from scoring.p1203.document import MAX_SECONDS, video_codec
from scoring.p1203.fields import wrong_value
from scoring.p1203.frames import MAX_QP, FrameQps, FrameSizes, read_frame_qps, read_frame_sizes
from scoring.p1203.records import DocumentError, ParsedDocument
from scoring.p1203.sampling import SampledDocument, check_length, sample_audio
from scoring.p1203.series import Floats, Integers
from scoring.p1203.video import coding_loss, loss_of_quant

# What Mode 1 takes off a frame's size for headers: in the first second, and later by the frame's type.
_FIRST_SECOND_HEADER_BYTES, _INTRA_HEADER_BYTES, _OTHER_HEADER_BYTES = 800, 55, 11


class _Stretches(NamedTuple):
    """For each second, the first frame of its stretch and the one after the last."""

    first: Integers
    end: Integers

    def sum(self, values: Floats) -> Floats:
        """Sums a value of each frame over each stretch."""
        running_sum = np.concatenate([[0], values.cumsum()])
        sums: Floats = running_sum[self.end] - running_sum[self.first]
        return sums


def sample_frames(document: ParsedDocument, mode: int) -> SampledDocument:
    """Samples a document in Mode 1 or 3. The video has Mode 0's five rows, and then the coding loss."""
    video, facts = document.video_segments(f"Mode {mode}"), document.video_facts
    audio = sample_audio(document)
    representations = facts.read_each(_representation)
    sizes = facts.read_each(read_frame_sizes) if mode == 1 else []
    qps = facts.read_each(read_frame_qps) if mode == 3 else []
    counts = np.array(facts.read_each(lambda segment: len(segment["frames"])), dtype=np.intp)
    if (counts / video.fps).sum() > MAX_SECONDS + 1:
        raise DocumentError(
            f"a track may last at most {MAX_SECONDS:,} s, but I13 lists more frames than that"
        )
    # The added half of a frame keeps the clock's truncation from losing one.
    clock = Clock((counts + 0.5) / video.fps, video.fps)
    check_length(clock, "I13", counts / video.fps)

    segment_of_frame = np.arange(len(counts)).repeat(counts)
    frame_s = (1 / video.fps)[segment_of_frame]
    starts_s = np.concatenate([[0], clock.frame_ends_s[:-1]])
    changes = [this != previous for previous, this in pairwise(representations)]
    runs = np.cumsum([0, *changes])[segment_of_frame]
    stretches = _stretches(starts_s, frame_s, runs, len(clock.segments))

    fields = [video.bitrate_kbps, video.fps, video.coded_pixels, video.display_pixels, video.codec]
    samples = np.array(fields)[:, segment_of_frame[stretches.first]]
    bitrate_kbps, fps, coded_pixels = samples[:3]
    if mode == 1:
        frames = FrameSizes(*map(np.concatenate, zip(*sizes, strict=True)))
        loss = _mode1_loss(frames, starts_s, frame_s, stretches, coded_pixels * fps)
    else:
        loss = _mode3_loss(FrameQps(*map(np.concatenate, zip(*qps, strict=True))), stretches)

    notes: tuple[str, ...] = ()
    if (is_unknown := np.isnan(loss)).any():
        loss = np.where(is_unknown, coding_loss(bitrate_kbps, coded_pixels, fps), loss)
        notes = (f"The frames tell too little of {is_unknown.sum()} s, which were scored in Mode 0.",)
    return SampledDocument(document, audio, np.vstack([samples, loss]), notes)


def _representation(segment: Mapping[str, Any]) -> object:
    """Returns what is equal in the segments of one representation, after checking that it can be scored."""
    if video_codec(segment["codec"])[0] != "h264":
        raise wrong_value("codec", "h264 in Modes 1 and 3", segment["codec"])
    if segment["fps"] < 1:
        raise wrong_value("fps", "at least 1 in Modes 1 and 3", segment["fps"])
    if segment.get("representation") is not None:
        return segment["representation"]
    return segment["bitrate"], segment["fps"], segment.get("displaySize")


def _stretches(starts_s: Floats, frame_s: Floats, runs: Integers, second_count: int) -> _Stretches:
    """Finds each second's stretch: the part of its window that lies in the same run of a representation.

    The standard slides a queue of 20 s over the frames. Second t's window is the queue as it stands once
    it reaches t + 10. The last seconds, for which it never does, take the frames from t - 10 on.
    """
    seconds = np.arange(1.0, second_count + 1)
    last_frame = len(frame_s) - 1
    newest = (starts_s + frame_s - BITRATE_WINDOW_S).searchsorted(seconds)
    oldest = _oldest_in_queue(frame_s)[np.minimum(newest, last_frame)]
    recent = starts_s.round(5).searchsorted(seconds - BITRATE_WINDOW_S)
    oldest = np.where(newest > last_frame, np.maximum(oldest, recent), oldest)
    own_runs = runs[np.maximum(starts_s.searchsorted(seconds) - 1, oldest)]
    return _Stretches(
        np.maximum(oldest, runs.searchsorted(own_runs)),
        np.minimum(newest + 1, runs.searchsorted(own_runs, side="right")),
    )


def _oldest_in_queue(frame_s: Floats) -> Integers:
    """Returns the oldest frame in the queue after each frame has joined it.

    This is a loop because the rounding of the queue's running length decides when a frame leaves.
    """
    lengths_s = frame_s.tolist()
    oldest, queued_s, history = 0, 0.0, []
    for length_s in lengths_s:
        if queued_s + length_s > 2 * BITRATE_WINDOW_S:
            queued_s -= lengths_s[oldest]
            oldest += 1
        queued_s += length_s
        history.append(oldest)
    return np.array(history, dtype=np.intp)


def _mode1_loss(
    frames: FrameSizes, starts_s: Floats, frame_s: Floats, stretches: _Stretches, pixel_rate: Floats
) -> Floats:
    """Returns each second's Dq, or NaN where the headers leave nothing of its frames.

    b is the stretch's bitrate, and r the mean size of its I-frames over that of the others.

        quant      = 5.00011566 - 1.19630824 ln(41.3585049 + ln b + ln(b² / (P f)))
        complexity = -0.91562479 / (1 + exp(10 (r - 8.56203552) / 23.69566156))
    """
    header_bytes = np.where(frames.is_intra, _INTRA_HEADER_BYTES, _OTHER_HEADER_BYTES)
    header_bytes[starts_s < 1] = _FIRST_SECOND_HEADER_BYTES
    size_bytes = np.maximum(frames.size_bytes - header_bytes, 0)
    intra_bytes = stretches.sum(size_bytes * frames.is_intra)
    other_bytes = stretches.sum(size_bytes * ~frames.is_intra)
    intra_count = stretches.sum(frames.is_intra.astype(np.float64))
    other_count = stretches.end - stretches.first - intra_count
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        kbps = 8 * (intra_bytes + other_bytes) / (1000 * stretches.sum(frame_s))
        ratio = (intra_bytes / intra_count) / (other_bytes / other_count)
        ratio[(intra_count == 0) | (other_count == 0)] = 0
        quant = 5.00011566 - 1.19630824 * np.log(41.3585049 + np.log(kbps) + np.log(kbps**2 / pixel_rate))
        complexity = -0.91562479 / (1 + np.exp(10 * (ratio - 8.56203552) / 23.69566156))
        loss = loss_of_quant(quant, complexity)
    return np.where(np.isfinite(quant) & np.isfinite(ratio), loss, np.nan)


def _mode3_loss(frames: FrameQps, stretches: _Stretches) -> Floats:
    """Returns each second's Dq with quant = the mean QP / 51, or NaN where no QP is left.

    The standard lists the QP values of a stretch's frames other than I-frames. At an I-frame it replaces the
    last entry with the one before it, or drops it if it is the only one.
    """
    values, running_sum = frames.values, np.concatenate([[0], frames.values.cumsum()])
    offsets = np.concatenate([[0], frames.counts.cumsum()])  # Where each frame's values start.
    intra_frames = np.flatnonzero(frames.is_intra)
    means = []
    for first, end in zip(stretches.first.tolist(), stretches.end.tolist(), strict=True):
        own_intra_frames = intra_frames[intra_frames.searchsorted(first) : intra_frames.searchsorted(end)]
        start = unlisted = int(offsets[first])
        correction = last_entry = 0.0
        # Only the entries before I-frames change, so the list's sum is that of the values plus a correction.
        for stop in offsets[own_intra_frames].tolist():
            if stop - start == 1:
                start = stop
            elif stop > unlisted:
                if stop - unlisted > 1:
                    last_entry = values[stop - 2]
                correction += last_entry - values[stop - 1]
            unlisted = stop
        stop = offsets[end]
        total = running_sum[stop] - running_sum[start] + correction
        means.append(total / (stop - start) if stop > start else np.nan)
    return loss_of_quant(np.array(means) / MAX_QP)
