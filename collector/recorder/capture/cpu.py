"""Samples how busy the probe is, since a probe short of CPU measures itself and not the service."""

import os
import sys
from statistics import fmean

import psutil

from storage.recording import Load

_INTERVAL_S = 0.5


class CpuLog:
    """Collects the CPU load of the whole machine, not only the browser's."""

    def __init__(self) -> None:
        self.samples: list[Load] = []
        self._sampled_s = 0.0
        _busy_pct()  # The result is discarded: psutil's first call only starts the measuring interval.

    def sample(self, now_s: float) -> None:
        """Takes a sample if one is due."""
        if now_s - self._sampled_s >= _INTERVAL_S:
            self._sampled_s = now_s
            self.samples.append(Load(round(now_s, 3), round(_busy_pct(), 1)))


def _busy_pct() -> float:
    """Returns the mean load, since the previous call, of the cores that this process may use."""
    core_loads = psutil.cpu_percent(percpu=True)
    allowed_cores = os.sched_getaffinity(0) if sys.platform == "linux" else range(len(core_loads))
    allowed_loads = [load for core, load in enumerate(core_loads) if core in allowed_cores]
    return fmean(allowed_loads or core_loads)
