"""Scores files in the JSON input format of P.1203's reference implementation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from scoring.input_files import parse_json, read_documents
from scoring.p1203 import DocumentError, Score, Scorer, Window
from scoring.p1203.reference import load_reference, score_with_reference
from scoring.p1203.sampling import SampledDocument
from scoring.p1203.windows import check_window

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class ScoredInput:
    """Holds the score of one input. `source` is its file, or file:line."""

    source: str
    score: Score
    windows: Sequence[Window] = ()


class _PreparedInput(NamedTuple):
    source: str
    sampled: SampledDocument
    windows: Sequence[Window]


def score_files(
    files: Sequence[Path], scorer: Scorer, window_s: int | None, on_refusal: Callable[[str], None]
) -> Iterator[ScoredInput]:
    """Yields each input's score and, with `window_s`, the scores of its time windows.

    A bad input or file is described to `on_refusal`, and the others are still scored.
    """
    if window_s is not None:
        check_window(window_s)

    def prepare_input(source: str, document: Any) -> _PreparedInput:
        sampled = scorer.sample(document)
        return _PreparedInput(source, sampled, scorer.score_windows(document, window_s) if window_s else ())

    # Each score must be paired with its input, but `score_each` consumes a chunk of inputs before it yields.
    # `tee` buffers just that chunk, so the inputs are never all in memory.
    to_score, to_pair = tee(_map_inputs(files, prepare_input, on_refusal))
    scores = scorer.score_each(prepared.sampled for prepared in to_score)
    for score, prepared in zip(scores, to_pair, strict=True):
        yield ScoredInput(prepared.source, score, prepared.windows)


def score_files_with_reference(
    files: Sequence[Path], on_refusal: Callable[[str], None]
) -> Iterator[ScoredInput]:
    """Yields each input's score by the installed itu-p1203. Raises ReferenceUnavailableError without it."""
    package = load_reference()

    def score_input(source: str, document: Any) -> ScoredInput:
        return ScoredInput(source, score_with_reference(document, package))

    return _map_inputs(files, score_input, on_refusal)


def _map_inputs(
    files: Sequence[Path], function: Callable[[str, Any], _Result], on_refusal: Callable[[str], None]
) -> Iterator[_Result]:
    """Yields `function(source, document)` for each input in the files, skipping those that are refused."""
    for file in files:
        try:
            for source, text in read_documents(file):
                try:
                    yield function(source, parse_json(text))
                except DocumentError as error:
                    on_refusal(f"{source}: {error}")
        except DocumentError as error:
            on_refusal(str(error))
