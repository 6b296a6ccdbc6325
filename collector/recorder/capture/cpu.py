"""Samples how busy the probe is, since a probe short of CPU measures itself and not the service."""

import os
import sys
from statistics import fmean

import psutil

from storage.recording import Load

_INTERVAL_S = 0.5


class CpuLog:
    def __init__(self) -> None:
        self.samples: list[Load] = []
        self._sampled_s = 0.0
        _busy_pct()

    def sample(self, now_s: float) -> None:
        if now_s - self._sampled_s >= _INTERVAL_S:
            self._sampled_s = now_s
            self.samples.append(Load(round(now_s, 3), round(_busy_pct(), 1)))


def _busy_pct() -> float:
    """Since the previous call, over the cores that this process may use."""
    cores = psutil.cpu_percent(percpu=True)
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else range(len(cores))
    return fmean([busy for core, busy in enumerate(cores) if core in allowed] or cores)
