"""Samples how busy the probe is, since a probe short of CPU measures itself and not the service."""

import psutil

from storage.recording import Load

_INTERVAL_S = 0.5


class CpuLog:
    def __init__(self) -> None:
        self.samples: list[Load] = []
        self._sampled_s = 0.0
        psutil.cpu_percent()

    def sample(self, now_s: float) -> None:
        if now_s - self._sampled_s >= _INTERVAL_S:
            self._sampled_s = now_s
            self.samples.append(Load(round(now_s, 3), psutil.cpu_percent()))
