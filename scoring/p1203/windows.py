"""Scores a long session piece by piece. P.1203 does not define this, and each piece's `scope` says so."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from scoring.p1203.model import Model, load_model
from scoring.p1203.records import DocumentError, SecondScores
from scoring.p1203.sampling import sample_document, score_seconds
from scoring.p1203.scope import MAX_DURATION_S, MIN_DURATION_S, duration_limits, media_limits
from scoring.p1203.scores import Score, integrate_scores

NON_STANDARD = "This is a window of a longer session, scored on its own; P.1203 does not define that."


@dataclass(frozen=True)
class Window:
    """The score of the piece of a session from `start_s` to `end_s` of media time."""

    start_s: int
    end_s: int
    score: Score


def check_window(window_s: int) -> None:
    """Raises a DocumentError unless a window is as long as the sessions that P.1203 was validated on."""
    if not MIN_DURATION_S <= window_s <= MAX_DURATION_S:
        raise DocumentError(f"a window must last from {MIN_DURATION_S} to {MAX_DURATION_S} s, got {window_s}")


def score_windows(document: Mapping[str, Any], window_s: int, model: Model | None = None) -> list[Window]:
    """Cuts a session into windows of `window_s` seconds of media, and scores each as a session of its own.

    The last window takes what is left.

    Raises:
        DocumentError: The document is wrong, or `window_s` is not from 30 to 300.
    """
    check_window(window_s)
    sampled = sample_document(document)
    [whole] = score_seconds([sampled])
    spans = [(start, min(start + window_s, whole.seconds)) for start in range(0, whole.seconds, window_s)]
    pieces = [_cut(whole, start, end) for start, end in spans]
    media_notes = media_limits(sampled.document)
    scopes = [(NON_STANDARD, *duration_limits(piece), *media_notes) for piece in pieces]
    scores = integrate_scores(pieces, scopes, model or load_model())
    return [Window(start, end, score) for (start, end), score in zip(spans, scores, strict=True)]


def _cut(whole: SecondScores, start_s: int, end_s: int) -> SecondScores:
    # A stall on a border ends the earlier window: in the later one it would count as initial loading.
    first = bisect_right(whole.stalls, start_s, key=itemgetter(0)) if start_s else 0
    last = bisect_right(whole.stalls, end_s, key=itemgetter(0))
    stalls = [(position_s - start_s, length_s) for position_s, length_s in whole.stalls[first:last]]
    return SecondScores(whole.o21[start_s:end_s], whole.o22[start_s:end_s], stalls)
