"""Attributes the MOS that a session lost to its six kinds of impairment. This is not part of P.1203."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import comb
from typing import Any

import numpy as np

from scoring.p1203.audio import BEST_SCORE
from scoring.p1203.integration import integrate
from scoring.p1203.model import Model, load_model
from scoring.p1203.records import DocumentError, SecondScores
from scoring.p1203.sampling import p1203_video, sample_document, score_seconds
from scoring.p1203.series import Floats

_OFF_ON = (False, True)


@dataclass(frozen=True)
class Losses:
    """The MOS that each impairment cost. The six losses add up to `best` less the session's O.46.

    Attributes:
        best: The session's O.46 without any impairment.
        loading: The loss from the wait before the first frame.
        stalls: The loss from later stalls.
        resolution: The loss from scaling the picture up to the display.
        compression: The loss from a limited video bitrate.
        frame_rate: The loss from a rate below 24 fps.
        audio: The loss from the audio's codec and bitrate.
    """

    best: float
    loading: float
    stalls: float
    resolution: float
    compression: float
    frame_rate: float
    audio: float


def explain(document: Mapping[str, Any], model: Model | None = None) -> Losses:
    """Returns how much MOS each impairment cost a session.

    It scores the session 64 times, with each impairment off and on, and takes the Shapley values of the
    drop. An absent impairment gets exactly 0. A loss can be a little below 0, since P.1203 is not monotonic.

    Raises:
        DocumentError: The document is wrong, or gives O22 in place of video segments.
    """
    model = model or load_model()
    sampled = sample_document(document)
    if sampled.video is None:
        raise DocumentError("O22 does not tell what impaired the video: explaining needs I13.segments")

    # An axis for each impairment, in the order of Losses. Index 0 is off, and 1 is on.
    o46 = np.empty((2,) * 6)
    for resolution, compression, frame_rate in product(_OFF_ON, repeat=3):
        video_model = partial(
            p1203_video, resolution=resolution, compression=compression, frame_rate=frame_rate
        )
        [per_second] = score_seconds([sampled], video_model)
        variants = [
            _with_only(per_second, loading, stalls, audio)
            for loading, stalls, audio in product(_OFF_ON, repeat=3)
        ]
        scores = integrate(variants).o46(model.predict)
        o46[:, :, int(resolution), int(compression), int(frame_rate), :] = scores.reshape(2, 2, 2)
    return Losses(float(o46.flat[0]), *_shapley_drops(o46))


def _with_only(per_second: SecondScores, loading: bool, stalls: bool, audio: bool) -> SecondScores:
    """Returns the scores without each impairment whose argument is False."""
    kept_stalls = []
    if loading:
        kept_stalls += [stall for stall in per_second.stalls if stall[0] == 0]
    if stalls:
        kept_stalls += [stall for stall in per_second.stalls if stall[0] > 0]
    o21 = per_second.o21 if audio else np.maximum(per_second.o21, BEST_SCORE)
    return SecondScores(o21, per_second.o22, kept_stalls)


def _shapley_drops(scores: Floats) -> list[float]:
    """Returns, for each axis, the drop from switching it on, averaged over all orders of switching on.

    Of n impairments, a drop with k of the others already on has the weight 1 / (n * C(n - 1, k)).
    """
    n = scores.ndim
    others_on = np.indices((2,) * (n - 1)).sum(axis=0)
    weights = np.array([1 / (n * comb(n - 1, k)) for k in range(n)])[others_on]
    drops = [scores.take(0, axis) - scores.take(1, axis) for axis in range(n)]
    return [float((weights * drop).sum()) for drop in drops]
