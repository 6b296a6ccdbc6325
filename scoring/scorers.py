"""Chooses a quality model by its name."""

from typing import Literal

from scoring.avqbits.scorer import AvqbitsScorer
from scoring.extended.scorer import ExtendedScorer
from scoring.p1203 import Scorer
from scoring.p1203.scores import P1203Scorer
from storage.errors import InputError

ModelName = Literal["p1203", "avqbits", "extended"]


def load_scorer(model: ModelName = "p1203", mode: int | None = None) -> Scorer:
    """Returns a scorer, whose `score`, `score_batch` and `score_windows` take inputs in P.1203's JSON format.

    Args:
        model: ITU-T P.1203, TU Ilmenau's AVQBits, or qoelab's extended score.
        mode: What the first two read: metadata (0, the default), frame sizes (1) or QP (3).

    Raises:
        InputError: There is no such model or mode.

    Example:
        load_scorer("extended").score(document).o46
    """
    if model == "p1203":
        return P1203Scorer(mode=0 if mode is None else mode)
    if model == "avqbits":
        return AvqbitsScorer(mode=0 if mode is None else mode)
    if model != "extended":
        raise InputError(f"`model=` must be p1203, avqbits or extended, got {model!r}")
    if mode is not None:
        raise InputError("the extended score has no `mode=`: it uses the QP of each segment that has one")
    return ExtendedScorer()
