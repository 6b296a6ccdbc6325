"""Quality integration (P.1203.3): from scores per second and stalls to O.23, O.34, O.35 and O.46."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from scoring.p1203.series import Floats, Ints, Layout
from scoring.p1203.session import SecondScores

FEATURE_COUNT = 14
NO_AUDIO_SCORE = 5.0
NOTICEABLE_STEP = 0.2


@dataclass(frozen=True)
class Integration:
    """The parametric part of the model and the features for its learned part; an entry per session."""

    stall_index: Floats
    o34: list[Floats]
    o35: Floats
    features: Floats

    @property
    def o23(self) -> Floats:
        return 1 + 4 * self.stall_index

    def o46(self, predict: Callable[[Floats], Floats]) -> Floats:
        """O46 = 0.02833052 + 0.98117059 (0.75 clip(1 + (O35 - 1) SI) + 0.25 F), F being predicted."""
        parametric = np.clip(1 + (self.o35 - 1) * self.stall_index, 1, 5)
        return 0.02833052 + 0.98117059 * (0.75 * parametric + 0.25 * predict(self.features))


def integrate(timelines: Sequence[SecondScores]) -> Integration:
    """Features use the whole tracks; most else uses the T seconds that both tracks cover."""
    video, all_o22 = Layout.join([one.o22 for one in timelines])
    audio, all_o21 = Layout.join(
        [one.o21 if len(one.o21) else np.full(len(one.o22), NO_AUDIO_SCORE) for one in timelines]
    )
    both = Layout(np.minimum(video.lengths, audio.lengths))
    o21 = all_o21[audio.starts[both.owner] + both.index]
    o22 = all_o22[video.starts[both.owner] + both.index]
    stalls = _Stalls(timelines)

    o34 = np.clip(-0.00069084 + 0.15374283 * o21 + 0.97153861 * o22 + 0.02461776 * o21 * o22, 1, 5)
    base = _base_quality(both, o34)
    o35 = base - _negative_bias(both, o34, base) - _switching_loss(both, o22, video, all_o22)

    rounded_o21, rounded_o22 = all_o21.round(3), all_o22.round(3)
    features = [
        *stalls.features(both.lengths),
        *video.part_means(rounded_o22, 3),
        *video.percentiles(rounded_o22, [1, 5, 10]),
        *audio.part_means(rounded_o21, 2),
        both.lengths.astype(np.float64),
    ]
    return Integration(stalls.index(both.lengths), both.split(o34), o35, np.column_stack(features))


def _recency(age_s: Floats | Ints, floor: float, half_life_s: float) -> Floats:
    """w(x; a, h) = a + (1 - a) 2^(-x / h): the weight of what happened x seconds before the end."""
    return floor + (1 - floor) * np.exp2(-age_s / half_life_s)


class _Stalls:
    """The stalls of all sessions. A session may have none, which a Layout cannot express."""

    def __init__(self, timelines: Sequence[SecondScores]) -> None:
        self.count = np.array([len(one.stalls) for one in timelines])
        self.owner = np.repeat(np.arange(len(timelines)), self.count)
        pairs = np.array([stall for one in timelines for stall in one.stalls], dtype=np.float64)
        self.position_s, self.length_s = pairs.reshape(-1, 2).T
        self.first_s = np.array([one.stalls[0][0] if one.stalls else 0.0 for one in timelines])
        self.last_s = np.array([one.stalls[-1][0] if one.stalls else 0.0 for one in timelines])

    def index(self, seconds: Ints) -> Floats:
        """SI = exp(-N / s1 - L / (s2 T) - G / (s3 T)).

        N stalls have the length L, weighted by recency, and the mean gap G.
        """
        age_s = seconds[self.owner] - self.position_s
        length_s = self._sum(self.length_s * _recency(age_s, 0.48412879, 10))
        gap_s = (self.last_s - self.first_s) / np.maximum(self.count - 1, 1)
        index: Floats = np.exp(
            -self.count / 9.35158684 - length_s / (0.91890815 * seconds) - gap_s / (11.0567558 * seconds)
        )
        return index

    def features(self, seconds: Ints) -> list[Floats]:
        """Count, length, both per second, and time since the last. Loading adds a third of its length."""
        midway = self.position_s > 0
        count = self._sum(midway.astype(np.float64))
        length_s = self._sum(self.length_s * midway) + self._sum(self.length_s * ~midway) / 3
        return [count, length_s, count / seconds, length_s / seconds, seconds - self.last_s]

    def _sum(self, values: Floats) -> Floats:
        return np.bincount(self.owner, values, minlength=len(self.count)).astype(np.float64)


def _base_quality(both: Layout, o34: Floats) -> Floats:
    """The mean of O34, in which late seconds and bad seconds weigh more."""
    progress = both.index / both.lengths[both.owner]
    lateness = 0.00666620027943848 + 0.0000404018840273729 * np.exp(progress / 0.156497800436237)
    weights = lateness * (0.143179744942738 - 0.0238641564518876 * o34)
    return both.sum(weights * o34) / both.sum(weights)


def _negative_bias(both: Layout, o34: Floats, base: Floats) -> Floats:
    """0.0185382 max(0, -P10), P10 being the 10th percentile of the weighted deviations from the base."""
    age_s = both.lengths[both.owner] - 1 - both.index
    deviations = (o34 - base[both.owner]) * _recency(age_s, 1.87403625, 7.85416481)
    [p10] = both.percentiles(deviations, [10])
    return 0.0185382 * np.maximum(0, -p10)


def _switching_loss(both: Layout, o22: Floats, video: Layout, all_o22: Floats) -> Floats:
    """osc + adapt, which apply only where quality never keeps its direction for a quarter of the time."""
    spread = video.spread(all_o22)
    steps = (np.abs(np.diff(o22, prepend=0)) > NOTICEABLE_STEP) & (both.index > 0)
    rate = both.sum(steps.astype(np.float64)) / both.lengths
    turns, longest_s = _turns(video, all_o22)
    restless = longest_s / both.lengths < 0.25

    adapt = np.clip(0.17332553 * spread * rate - 0.01035647, 0, 0.5)
    # The loss is at its cap long before the exponent reaches 100; the bound only avoids overflow.
    growth = np.exp(np.minimum(0.6775608 * turns - 8.05533303, 100))
    osc = np.clip(np.maximum(0, 1 + np.log10(spread + 0.001)) * growth, 0, 1.5)
    return np.where(restless & (longest_s < 30), osc, 0) + np.where(restless, adapt, 0)


def _turns(video: Layout, o22: Floats) -> tuple[Ints, Ints]:
    """K, how often the trend of O22 takes a new direction, and the longest time between turns.

    The trend is the moving mean of five at every third second, with the end values repeated.
    """
    trend = Layout((video.lengths + 6) // 3)
    start, last = video.starts[trend.owner], video.lengths[trend.owner] - 1
    means = np.zeros(len(trend.index))
    for offset in range(-4, 1):
        means += o22[start + np.clip(3 * trend.index + offset, 0, last)] * (1 / 5)

    change = np.diff(means, prepend=0)
    moving = (np.abs(change) >= NOTICEABLE_STEP) & (trend.index > 0)
    owner, at, up = trend.owner[moving], trend.index[moving] - 1, change[moving] > NOTICEABLE_STEP
    is_turn = (np.diff(owner, prepend=-1) != 0) | (up != np.roll(up, 1))
    owner, at = owner[is_turn], at[is_turn]

    # The gaps lie before each turn, and between the last turn and the end.
    previous = np.where(np.diff(owner, prepend=-1) != 0, 0, np.roll(at, 1))
    last_turn = np.zeros_like(trend.lengths)
    np.maximum.at(last_turn, owner, at)
    longest = trend.lengths - 1 - last_turn
    np.maximum.at(longest, owner, at - previous)
    return np.bincount(owner, minlength=len(longest)), 3 * longest
