"""Runs the early warning once a second, while the video plays."""

from datetime import UTC, datetime
from math import floor

import numpy as np

from collector.derive.network.downloads import read_transfers, second_rates
from collector.recorder.capture.har import build_har
from collector.recorder.capture.network_log import NetworkLog
from collector.recorder.capture.pinger import Pinger
from collector.recorder.visit.watch import Progress
from scoring.learned.trees import Floats
from scoring.warning.features import MEMORY_S, features_at, first_request_s, has_pings
from scoring.warning.model import EARLY_S, WarningModel
from storage.recording import Forecast, Predictions
from storage.session import Rate

# For the browser's events of a second to reach us.
_LAG_S = 0.2


class StallPredictor:
    def __init__(self, model: WarningModel, network: NetworkLog, seconds: float) -> None:
        self._model = model
        self._network = network
        self._seconds = seconds
        self._rates: list[Rate] = []
        self._forecasts: list[Forecast] = []
        self._mos: tuple[float, float, float] | None = None
        self._latest: Forecast | None = None
        for trees in (model.trouble, model.final_mos.trees):
            trees.predict(np.zeros((1, trees.columns)))  # builds its tables before the video needs the CPU

    def look(self, now_s: float, progress: Progress, pinger: Pinger) -> Forecast | None:
        """The forecast that stands. There is none while the picture does, as the model has not seen that."""
        time_s, known_s = floor(now_s - _LAG_S), len(self._rates)
        if time_s <= known_s:
            return self._latest
        self._latest = None
        self._rates += self._rates_since(known_s, now_s)[known_s:time_s]
        first_s = first_request_s(self._rates)
        if first_s is None or progress.ad:
            return None
        pings = pinger.settled(known_s - MEMORY_S)
        if known_s < first_s + EARLY_S <= time_s and not progress.ad_end_s:
            self._forecast_mos(features_at(first_s + EARLY_S, self._rates, pings))
        if progress.watched_s is not None and progress.watched_s < self._seconds and not progress.frozen:
            self._forecast_trouble(time_s, features_at(time_s, self._rates, pings))
        return self._latest

    def outlook(self) -> Predictions:
        return Predictions(self._model.name, tuple(self._forecasts), self._mos)

    def _rates_since(self, since_s: int, now_s: float) -> tuple[Rate, ...]:
        """By way of a HAR, so that they are the rates that are stored and learned from."""
        recent = (each for each in self._network.exchanges if each.ended_s is None or each.ended_s >= since_s)
        har = build_har(datetime.now(UTC), recent, title="", milestones_s={}, browser=None, ended_s=now_s)
        return second_rates(read_transfers(har), now_s)

    def _forecast_mos(self, row: Floats) -> None:
        if has_pings(row):
            mos, low, high = (round(float(end[0]), 3) for end in self._model.final_mos.estimate(row[None]))
            self._mos = mos, low, high

    def _forecast_trouble(self, time_s: int, row: Floats) -> None:
        if has_pings(row):
            chance = float(self._model.chance(row[None])[0])
            self._latest = Forecast(time_s, round(chance, 3), chance >= self._model.threshold)
            self._forecasts.append(self._latest)
