"""Integrates the scores of each second and the stalls into O.23, O.34, O.35 and O.46 (ITU-T P.1203.3).

Everything works on a batch of sessions at once. The coefficients are the standard's, and the symbols are:

    T    the number of seconds that both tracks cover
    i    one of those seconds, from 0 to T - 1
    SI   the stalling index, which is 1 without stalls and falls towards 0
    F    the score that the standard's decision trees, or our approximation of them, predict from 14 features
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.p1203.records import SecondScores
from scoring.p1203.series import Floats, Integers, RaggedLayout

FEATURE_COUNT = 14
NO_AUDIO_SCORE = 5.0
NOTICEABLE_STEP = 0.2  # of O.22


@dataclass(frozen=True)
class Integration:
    """The parametric part of the model, and the features for its learned part, with an entry per session.

    Attributes:
        stall_index: SI.
        o34: The audiovisual quality of each second.
        o35: The session's audiovisual quality.
        features: A row of the 14 inputs of the trees.
    """

    stall_index: Floats
    o34: list[Floats]
    o35: Floats
    features: Floats

    @property
    def o23(self) -> Floats:
        return 1 + 4 * self.stall_index

    def o46(self, predict: Callable[[Floats], Floats]) -> Floats:
        """Returns O46 = 0.02833052 + 0.98117059 (0.75 clip(1 + (O35 - 1) SI, 1, 5) + 0.25 F).

        `predict` computes F from the features.
        """
        parametric = np.clip(1 + (self.o35 - 1) * self.stall_index, 1, 5)
        return 0.02833052 + 0.98117059 * (0.75 * parametric + 0.25 * predict(self.features))


class JoinedSessions(NamedTuple):
    """A batch of sessions in flat arrays.

    Most equations use only the T seconds that both tracks cover. `overlap` is their layout, and `o21` and
    `o22` hold their scores.
    """

    video: RaggedLayout
    all_o22: Floats
    audio: RaggedLayout
    all_o21: Floats
    overlap: RaggedLayout
    o21: Floats
    o22: Floats
    stalls: "Stalls"


def join_sessions(sessions: Sequence[SecondScores]) -> JoinedSessions:
    """Lays the sessions end to end. One without audio gets perfect audio."""
    video, all_o22 = RaggedLayout.join([session.o22 for session in sessions])
    audio, all_o21 = RaggedLayout.join([_audio_or_perfect(session) for session in sessions])
    overlap = RaggedLayout(np.minimum(video.lengths, audio.lengths))
    o21 = all_o21[audio.starts[overlap.owner] + overlap.index]
    o22 = all_o22[video.starts[overlap.owner] + overlap.index]
    return JoinedSessions(
        video, all_o22, audio, all_o21, overlap, o21, o22, Stalls(sessions, overlap.lengths)
    )


def integrate(sessions: Sequence[SecondScores]) -> Integration:
    """Computes all of the model but F, with O35 = base quality - negative bias - switching loss."""
    video, all_o22, audio, all_o21, overlap, o21, o22, stalls = join_sessions(sessions)

    o34 = np.clip(-0.00069084 + 0.15374283 * o21 + 0.97153861 * o22 + 0.02461776 * o21 * o22, 1, 5)
    base = _base_quality(overlap, o34)
    o35 = base - _negative_bias(overlap, o34, base) - _switching_loss(overlap, o22, video, all_o22)
    features = _forest_features(stalls, video, all_o22, audio, all_o21)
    return Integration(stalls.stall_index(), overlap.split(o34), o35, features)


def _audio_or_perfect(session: SecondScores) -> Floats:
    return session.o21 if len(session.o21) else np.full(len(session.o22), NO_AUDIO_SCORE)


def _recency(age_s: Floats | Integers, limit: float, half_life_s: float) -> Floats:
    """Returns w(x; a, h) = a + (1 - a) 2^(-x / h), the weight of what happened x seconds before the end.

    The weight is 1 at the end. With age it approaches a, the `limit`, with the half-life h.
    """
    return limit + (1 - limit) * np.exp2(-age_s / half_life_s)


class Stalls:
    """The stalls of all sessions in flat arrays. A session may have none, which a RaggedLayout cannot hold.

    Attributes:
        seconds: Each session's T.
        count: Each session's number of stalls, initial loading included.
        first_s: The position of each session's first stall, or 0.
        last_s: The position of each session's last stall, or 0.
        owner: Each stall's session.
        position_s: Each stall's position.
        length_s: Each stall's length.
    """

    def __init__(self, sessions: Sequence[SecondScores], seconds: Integers) -> None:
        stall_lists = [session.stalls for session in sessions]
        self.seconds = seconds
        self.count = np.array([len(stalls) for stalls in stall_lists])
        self.first_s = np.array([stalls[0][0] if stalls else 0.0 for stalls in stall_lists])
        self.last_s = np.array([stalls[-1][0] if stalls else 0.0 for stalls in stall_lists])
        self.owner = np.repeat(np.arange(len(sessions)), self.count)
        pairs = np.array([stall for stalls in stall_lists for stall in stalls], dtype=np.float64)
        self.position_s, self.length_s = pairs.reshape(-1, 2).T

    def stall_index(self) -> Floats:
        """Returns SI = exp(-N / 9.35158684 - L / (0.91890815 T) - G / (11.0567558 T)).

        N is the number of stalls, L the sum of their lengths, each weighted by its recency, and G the mean
        gap between successive stalls.
        """
        seconds = self.seconds
        age_s = seconds[self.owner] - self.position_s
        length_s = self.sum(self.length_s * _recency(age_s, 0.48412879, 10))
        gap_s = (self.last_s - self.first_s) / np.maximum(self.count - 1, 1)
        index: Floats = np.exp(
            -self.count / 9.35158684 - length_s / (0.91890815 * seconds) - gap_s / (11.0567558 * seconds)
        )
        return index

    def features(self) -> list[Floats]:
        """Returns features 0 to 4 of `_forest_features`."""
        is_loading = self.position_s == 0
        count = self.sum(np.where(is_loading, 0.0, 1.0))
        stalled_s = self.sum(np.where(is_loading, 0.0, self.length_s))
        loading_s = self.sum(np.where(is_loading, self.length_s, 0.0))
        length_s = stalled_s + loading_s / 3
        return [count, length_s, count / self.seconds, length_s / self.seconds, self.seconds - self.last_s]

    def sum(self, values: Floats) -> Floats:
        """Sums a value of each stall over each session."""
        return np.bincount(self.owner, values, minlength=len(self.count)).astype(np.float64)


def _forest_features(
    stalls: Stalls, video: RaggedLayout, all_o22: Floats, audio: RaggedLayout, all_o21: Floats
) -> Floats:
    """Returns a row of the trees' inputs for each session. They use whole tracks, rounded to 3 decimals.

    0        the number of stalls after initial loading
    1        their summed length, plus a third of the initial loading
    2, 3     features 0 and 1 divided by T
    4        the time from the last stall to the end, or T without one
    5 to 7   the mean O.22 of each third
    8 to 10  the 1st, 5th and 10th percentile of O.22
    11, 12   the mean O.21 of each half
    13       T
    """
    o21, o22 = all_o21.round(3), all_o22.round(3)
    columns = [
        *stalls.features(),
        *video.part_means(o22, 3),
        *video.percentiles(o22, [1, 5, 10]),
        *audio.part_means(o21, 2),
        stalls.seconds.astype(np.float64),
    ]
    return np.column_stack(columns)


def _base_quality(overlap: RaggedLayout, o34: Floats) -> Floats:
    """Returns the weighted mean of O34, in which late seconds and bad seconds weigh more."""
    progress = overlap.index / overlap.lengths[overlap.owner]
    lateness = 0.00666620027943848 + 0.0000404018840273729 * np.exp(progress / 0.156497800436237)
    weights = lateness * (0.143179744942738 - 0.0238641564518876 * o34)
    return overlap.sum(weights * o34) / overlap.sum(weights)


def _negative_bias(overlap: RaggedLayout, o34: Floats, base: Floats) -> Floats:
    """Returns the extra loss from a session's worst moments, 0.0185382 max(0, -P10).

    P10 is the 10th percentile of (O34 - base) w(T - 1 - i), where w is `_recency`.
    """
    age_s = overlap.lengths[overlap.owner] - 1 - overlap.index
    deviations = (o34 - base[overlap.owner]) * _recency(age_s, 1.87403625, 7.85416481)
    [p10] = overlap.percentiles(deviations, [10])
    return 0.0185382 * np.maximum(0, -p10)


def _switching_loss(overlap: RaggedLayout, o22: Floats, video: RaggedLayout, all_o22: Floats) -> Floats:
    """Returns the loss from video quality that keeps going up and down: oscillation + adaptation.

        adaptation  = clip(0.17332553 spread * rate - 0.01035647, 0, 0.5)
        oscillation = clip(max(0, 1 + log10(spread + 0.001)) exp(0.6775608 K - 8.05533303), 0, 1.5)

    spread is the range of O22, rate its noticeable steps a second, and K the number of its `_turns`.
    Both terms apply only where the longest time without a turn is under T / 4, and oscillation only
    where that is under 30 s too.
    """
    spread = video.spread(all_o22)
    is_step = (np.abs(np.diff(o22, prepend=0)) > NOTICEABLE_STEP) & (overlap.index > 0)
    rate = overlap.sum(is_step.astype(np.float64)) / overlap.lengths
    turns, longest_s = _turns(video, all_o22)
    turns_often = longest_s / overlap.lengths < 0.25

    adaptation = np.clip(0.17332553 * spread * rate - 0.01035647, 0, 0.5)
    # The loss is at its cap long before the exponent reaches 100; the bound only avoids overflow.
    growth = np.exp(np.minimum(0.6775608 * turns - 8.05533303, 100))
    oscillation = np.clip(np.maximum(0, 1 + np.log10(spread + 0.001)) * growth, 0, 1.5)
    return np.where(turns_often & (longest_s < 30), oscillation, 0) + np.where(turns_often, adaptation, 0)


def _turns(video: RaggedLayout, o22: Floats) -> tuple[Integers, Integers]:
    """Returns each session's number of turns, and its longest time without one in seconds.

    A turn is a noticeable change in the trend of O22 that is a session's first, or goes the other way
    than the one before.
    """
    trend, means = _trend(video, o22)
    change = np.diff(means, prepend=0)
    is_noticeable = (np.abs(change) >= NOTICEABLE_STEP) & (trend.index > 0)
    # From here on, the arrays have an entry for each noticeable change, and then for each turn.
    owner, position = trend.owner[is_noticeable], trend.index[is_noticeable] - 1
    rises = change[is_noticeable] > NOTICEABLE_STEP
    is_turn = _is_first_of_session(owner) | (rises != np.roll(rises, 1))
    owner, position = owner[is_turn], position[is_turn]

    # The gaps lie between the last turn and the end, and before each turn.
    last_turn = np.zeros_like(trend.lengths)
    np.maximum.at(last_turn, owner, position)
    longest_gap = trend.lengths - 1 - last_turn
    previous_turn = np.where(_is_first_of_session(owner), 0, np.roll(position, 1))
    np.maximum.at(longest_gap, owner, position - previous_turn)
    return np.bincount(owner, minlength=len(longest_gap)), 3 * longest_gap


def _trend(video: RaggedLayout, o22: Floats) -> tuple[RaggedLayout, Floats]:
    """Returns the moving mean of five seconds of O22, at every third second, and its layout.

    Each track is padded with four copies of its first value and four of its last.
    """
    trend = RaggedLayout((video.lengths + 6) // 3)
    start, last = video.starts[trend.owner], video.lengths[trend.owner] - 1
    means = np.zeros(len(trend.index))
    for offset in range(-4, 1):
        means += o22[start + np.clip(3 * trend.index + offset, 0, last)] * (1 / 5)
    return trend, means


def _is_first_of_session(owner: Integers) -> NDArray[np.bool_]:
    is_first: NDArray[np.bool_] = np.diff(owner, prepend=-1) != 0
    return is_first
