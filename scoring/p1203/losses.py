"""Shares out the MOS that a session lost among its impairments."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import comb
from typing import Any

import numpy as np

from scoring.p1203.audio import BEST_SCORE
from scoring.p1203.integration import integrate
from scoring.p1203.model import Model, load_model
from scoring.p1203.series import Floats
from scoring.p1203.session import DocumentError, SecondScores
from scoring.p1203.timeline import prepare, timelines

_OFF_ON = (False, True)


@dataclass(frozen=True)
class Losses:
    """`best` is O.46 with no impairment. The others are MOS lost, and add up to best - O46."""

    best: float
    loading: float
    stalls: float
    resolution: float
    compression: float
    frame_rate: float
    audio: float


def explain(document: Mapping[str, Any], model: Model | None = None) -> Losses:
    """Scores the session with each impairment off and on, and takes the Shapley values of the drop.

    An absent impairment gets exactly 0. A share can be a little below 0, since P.1203 is not monotonic.
    """
    model = model or load_model()
    sampled = prepare(document)
    if sampled.pictures is None:
        raise DocumentError("O22 does not tell what impaired the video: explaining needs I13.segments")

    o46 = np.empty((2,) * 6)  # an axis per impairment, in the order of Losses
    for resolution, compression, frame_rate in product(_OFF_ON, repeat=3):
        [line] = timelines([sampled], resolution=resolution, compression=compression, frame_rate=frame_rate)
        variants = [_with_only(line, *switches) for switches in product(_OFF_ON, repeat=3)]
        scores = integrate(variants).o46(model.predict)
        o46[:, :, int(resolution), int(compression), int(frame_rate), :] = scores.reshape(2, 2, 2)
    return Losses(float(o46.flat[0]), *_shapley_drops(o46))


def _with_only(line: SecondScores, loading: bool, stalls: bool, audio: bool) -> SecondScores:
    kept = [stall for stall in line.stalls if (stalls if stall[0] > 0 else loading)]
    return SecondScores(line.o21 if audio else np.maximum(line.o21, BEST_SCORE), line.o22, kept)


def _shapley_drops(scores: Floats) -> list[float]:
    """For each axis, the drop from switching it on, averaged over all orders of switching on."""
    n = scores.ndim
    others_on = np.indices((2,) * (n - 1)).sum(axis=0)
    weights = np.array([1 / (n * comb(n - 1, k)) for k in range(n)])[others_on]
    return [float((weights * (scores.take(0, axis) - scores.take(1, axis))).sum()) for axis in range(n)]
