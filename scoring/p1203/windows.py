"""Scores a long session piece by piece. P.1203 defines no such thing, and each piece says so."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from scoring.p1203.model import Model, load_model
from scoring.p1203.scope import LONGEST_S, SHORTEST_S, duration_limits, media_limits
from scoring.p1203.scores import Score, score_timelines
from scoring.p1203.session import DocumentError, SecondScores
from scoring.p1203.timeline import prepare, timelines

NON_STANDARD = "This is a window of a longer session, scored on its own; P.1203 does not define that."


@dataclass(frozen=True)
class Window:
    start_s: int
    end_s: int
    score: Score


def check_window(window_s: int) -> None:
    """A window must be as long as the sessions that the model was validated on."""
    if not SHORTEST_S <= window_s <= LONGEST_S:
        raise DocumentError(f"a window must last from {SHORTEST_S} to {LONGEST_S} s, got {window_s}")


def score_windows(document: Mapping[str, Any], window_s: int, model: Model | None = None) -> list[Window]:
    """Successive windows of `window_s` seconds of media; the last one takes what is left."""
    check_window(window_s)
    sampled = prepare(document)
    [whole] = timelines([sampled])
    spans = [(start, min(start + window_s, whole.seconds)) for start in range(0, whole.seconds, window_s)]
    lines = [_cut(whole, start, end) for start, end in spans]
    media = media_limits(sampled.session)
    scopes = [(NON_STANDARD, *duration_limits(line), *media) for line in lines]
    scores = score_timelines(lines, scopes, model or load_model())
    return [Window(start, end, score) for (start, end), score in zip(spans, scores, strict=True)]


def _cut(whole: SecondScores, start_s: int, end_s: int) -> SecondScores:
    # A stall on a border ends the earlier window: in the later one it would pass for initial loading.
    first = bisect_right(whole.stalls, start_s, key=itemgetter(0)) if start_s else 0
    last = bisect_right(whole.stalls, end_s, key=itemgetter(0))
    stalls = [(position_s - start_s, length_s) for position_s, length_s in whole.stalls[first:last]]
    return SecondScores(whole.o21[start_s:end_s], whole.o22[start_s:end_s], stalls)
