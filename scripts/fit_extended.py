"""Fits the extended score's coefficients to viewers' ratings.

    python -m scripts.fit_extended DATA_FOLDER

The result goes to scoring/extended/coefficients.json. After a new fit, raise the version in
`scoring.extended.scorer.NAME`. benchmarks/extended_score.py judges the fit on sets that it leaves out.

Every set weighs the same. One that has QP is fitted both with and without it. Each test's viewers use the
scale in their own way, so a set's errors are split in two: those that remain after a straight line has been
fitted to it, and the distance of that line from the identity. The second part counts half, or not at all for
a set whose ratings are not on the scale from 1 to 5.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from scoring.avqbits.sampling import VideoSamples
from scoring.extended import equations
from scoring.extended.equations import COEFFICIENTS, Coefficients
from scoring.extended.scorer import ExtendedScorer
from scoring.p1203.integration import JoinedSessions, join_sessions
from scoring.p1203.sampling import score_seconds
from scoring.p1203.series import Floats
from scripts.rated_sets import RatedSet, read_rated_sets

# Each coefficient's lower bound, first guess and upper bound. The bounds keep the score monotonic.
# Those of `loading` and `stalled_time` are our own judgement: the rated sessions hardly wait longer than they
# play, and a free fit gives no loss at all to a start-up of any length.
RANGES = {
    "top": (0.0, 3.0, 8.0),
    "coding": (0.1, 2.0, 8.0),
    "coding_power": (0.2, 0.8, 2.0),
    "p1203_share": (0.0, 0.5, 1.0),
    "newer_codec_gain": (0.0, 0.1, 0.5),
    "qp_share": (0.0, 0.5, 1.0),
    "upscaling": (0.0, 0.25, 2.0),
    "upscaling_power": (1.0, 1.7, 3.0),
    "below_60_fps": (0.0, 0.2, 2.0),
    "below_24_fps": (0.0, 1.0, 4.0),
    "handheld_coding_share": (0.0, 0.9, 1.0),
    "handheld_upscaling_share": (0.0, 0.7, 1.0),
    "audio_share": (0.0, 0.3, 1.0),
    "pessimism": (0.01, 0.3, 2.0),
    "recency": (0.0, 0.7, 3.0),
    "loading": (0.03, 0.08, 1.0),
    "stall": (0.0, 0.2, 1.0),
    "stall_power": (0.2, 0.6, 1.0),
    "stall_recency": (0.0, 0.5, 3.0),
    "dilution": (0.0, 0.5, 1.0),
    "stalled_time": (0.25, 0.4, 2.0),
}
LOWER, GUESS, UPPER = np.array(list(RANGES.values())).T
LEVEL_WEIGHT = 0.5
# Moving a coefficient across its whole range costs as much as this squared error in one set. That holds the
# coefficients that the ratings say little about near their first guess.
RIDGE = 0.05
STARTS = 2
SEED = 1204
# Ratings that are not on the scale are given about the spread of those that are.
_USUAL_DEVIATION = 0.8


@dataclass(frozen=True)
class _Part:
    """A set with or without QP, with all that does not depend on the coefficients worked out."""

    impairments: equations.Impairments
    sessions: JoinedSessions
    ratings: Floats
    is_on_scale: bool
    weight: float

    def residuals(self, fit: Coefficients) -> Floats:
        """Returns the values whose squares add up to this part's loss."""
        picture = equations.picture_quality(self.impairments, fit)
        quality = equations.audiovisual_quality(picture, self.sessions.o21, fit)
        pooled = equations.pool_quality(self.sessions.overlap, quality, fit)
        scores = equations.session_mos(pooled, equations.stall_index(self.sessions.stalls, fit))
        centred = scores - scores.mean()
        line = self.ratings.mean() + centred * (centred @ self.ratings) / (centred @ centred + 1e-12)
        level_weight = LEVEL_WEIGHT if self.is_on_scale else 0
        # The two kinds of error are orthogonal, so their squares add up within one vector.
        errors: Floats = line - self.ratings + np.sqrt(level_weight) * (scores - line)
        return errors * float(np.sqrt(self.weight / len(scores)))


def prepare(rated: RatedSet) -> list[_Part]:
    """Returns a set's parts, which `fit` takes."""
    scorer = ExtendedScorer(Coefficients(*GUESS))
    variants = [variant for variant in (rated.without_qp(), rated.with_qp()) if variant.documents]
    parts = []
    for variant in variants:
        batch = [scorer.sample(document) for document in variant.documents]
        per_second = score_seconds(batch, scorer.video_quality)
        sessions = join_sessions(per_second)
        videos = [sampled.video for sampled in batch if sampled.video is not None]
        samples = np.hstack(
            [video[:, : scores.seconds] for video, scores in zip(videos, per_second, strict=True)]
        )
        handheld = np.array([sampled.document.handheld for sampled in batch])[sessions.overlap.owner]
        impairments = equations.impairments_of(VideoSamples(*samples), handheld)
        ratings = variant.ratings
        if not rated.is_on_scale:
            ratings = ratings * _USUAL_DEVIATION / ratings.std()
        parts.append(_Part(impairments, sessions, ratings, rated.is_on_scale, 1 / len(variants)))
    return parts


def fit(parts: Sequence[_Part], seed: int = SEED) -> Coefficients:
    """Returns the coefficients with the least loss, searched from random points near the first guess."""

    def residuals(values: Floats) -> Floats:
        ridge = np.sqrt(RIDGE) * (values - GUESS) / (UPPER - LOWER)
        return np.concatenate([*(part.residuals(Coefficients(*values)) for part in parts), ridge])

    random = np.random.default_rng(seed)
    starts = np.clip(GUESS * random.uniform(0.7, 1.3, (STARTS, len(GUESS))), LOWER, UPPER)
    results = [
        least_squares(residuals, start, bounds=(LOWER, UPPER), x_scale=UPPER - LOWER, ftol=1e-7)
        for start in starts
    ]
    best = min(results, key=lambda result: result.cost)
    return Coefficients(**dict(zip(RANGES, best.x.round(4).tolist(), strict=True)))


def main() -> None:
    """Fits the coefficients on all sets that may be fitted on, and writes and prints them."""
    parser = argparse.ArgumentParser(description="Fit the extended score to viewers' ratings.")
    parser.add_argument("data", type=Path, help="the folder of the rated sets")
    parser.add_argument("--out", type=Path, default=COEFFICIENTS)
    parser.add_argument("--seed", type=int, default=SEED)
    options = parser.parse_args()
    parts = [part for rated in read_rated_sets(options.data) if rated.may_fit for part in prepare(rated)]
    text = json.dumps(asdict(fit(parts, options.seed)), indent=1)
    options.out.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
