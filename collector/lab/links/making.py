"""Makes a link from a preset, from figures or from a trace. docs/lab.md defines the figures."""

import math
import random
from collections.abc import Iterator, Mapping
from itertools import cycle

from collector.derive.network.link_capacity import Capacity
from collector.errors import PlanError
from collector.lab.links.traces import Trace
from storage.lab import Link, Steps

# Round figures of our own choosing, typical of their kind. They are no measurement of any network.
PRESETS: dict[str, dict[str, float]] = {
    "3g": {"kbps": 1600, "rtt_ms": 150, "jitter_ms": 20, "loss_pct": 0.1, "queue_ms": 600, "variation": 0.4},
    "lte": {"kbps": 12_000, "rtt_ms": 50, "jitter_ms": 8, "queue_ms": 250, "variation": 0.4},
    "5g": {"kbps": 50_000, "rtt_ms": 20, "jitter_ms": 3, "queue_ms": 100, "variation": 0.3},
    "dsl": {"kbps": 8000, "rtt_ms": 30, "jitter_ms": 1, "queue_ms": 150},
    "satellite": {"kbps": 15_000, "rtt_ms": 620, "jitter_ms": 10, "loss_pct": 0.1},
    "congested-wifi": {"kbps": 4000, "rtt_ms": 40, "jitter_ms": 15, "loss_pct": 1, "variation": 0.7},
}
# Each figure's least and greatest value.
FIGURES: dict[str, tuple[float, float]] = {
    "kbps": (16, 1_000_000),
    "rtt_ms": (0, 2000),
    "jitter_ms": (0, 800),
    "loss_pct": (0, 50),
    "queue_ms": (1, 10_000),
    "variation": (0, 2),
    "outage_s": (0, 600),
    "trace_start_s": (0, 1_000_000),
}
CONGESTION_CONTROLS = ("cubic", "bbr", "reno")
MOST_JITTER_SHARE = 0.4
_LEAST_QUEUE_BYTES = 10 * 1500
_LEAST_QUEUE_MS = 100
_STEP_S = 2.0
_STEP_MEMORY = 0.7
# Beyond the watching, for a late start. After that the steps repeat.
_SPARE_S = 120


def make_link(
    figures: Mapping[str, float],
    *,
    preset: str | None = None,
    trace: Trace | None = None,
    congestion_control: str = Link.congestion_control,
    seconds: float,
    seed: int,
) -> Link:
    """`figures` override the preset's and the trace's. `seconds` is the time that will be watched."""
    name = preset and preset.lower().replace(" ", "-").replace("wi-fi", "wifi")
    if name is not None and name not in PRESETS:
        raise PlanError(f"the preset is one of {', '.join(PRESETS)}, not {preset!r}")
    if congestion_control not in CONGESTION_CONTROLS:
        raise PlanError(f"the congestion control is one of {', '.join(CONGESTION_CONTROLS)}")
    check_figures(figures)
    if trace and figures.keys() & {"kbps", "variation"}:
        raise PlanError("a trace sets the rate, so kbps and variation do not go with it")
    if "trace_start_s" in figures and not trace:
        raise PlanError("trace_start_s needs a trace")
    given = (
        PRESETS.get(name or "", {})
        | ({"rtt_ms": trace.rtt_ms} if trace and trace.rtt_ms else {})
        | dict(figures)
    )
    if not trace and "kbps" not in given:
        raise PlanError("a link needs a preset, a trace or kbps")
    rtt_ms, span_s, rng = given.get("rtt_ms", 0), seconds + _SPARE_S, random.Random(seed)
    if figures.get("jitter_ms", 0) > MOST_JITTER_SHARE * rtt_ms:
        raise PlanError(
            f"the jitter can be at most {MOST_JITTER_SHARE:.0%} of the round trip of {rtt_ms:g} ms"
        )

    if trace:
        steps = _cut(trace.steps, given.get("trace_start_s", 0), span_s)
    else:
        steps = _varied(given["kbps"], given.get("variation", 0), span_s, rng)
    if not any(kbps for _, kbps in steps):
        raise PlanError(f"the trace carries nothing in the {span_s:g} s from its start; choose another")
    queue_ms = given.get("queue_ms", max(rtt_ms, _LEAST_QUEUE_MS))
    queue_bytes = round(queue_ms * Capacity(steps).mean_kbps(0, span_s) / 8)
    if outage_s := given.get("outage_s"):
        at_s = round(rng.uniform(0.15, 0.7) * seconds, 1)
        steps = (*_cut(steps, 0, at_s), (outage_s, 0.0), *_cut(steps, at_s + outage_s, span_s - at_s))
    since = f" from {start_s:g} s" if (start_s := given.get("trace_start_s")) else ""
    return Link(
        name=trace.name + since if trace else name or Link.name,
        steps=steps,
        rtt_ms=rtt_ms,
        jitter_ms=min(given.get("jitter_ms", 0), MOST_JITTER_SHARE * rtt_ms),
        loss_pct=given.get("loss_pct", 0),
        queue_bytes=max(queue_bytes, _LEAST_QUEUE_BYTES),
        congestion_control=congestion_control,
        seed=seed,
    )


def check_figures(figures: Mapping[str, float]) -> None:
    for name, value in figures.items():
        least, most = FIGURES[name]
        if not least <= value <= most:
            raise PlanError(f"{name} must be from {least:,} to {most:,}, not {value:g}")


def _varied(kbps: float, variation: float, span_s: float, rng: random.Random) -> Steps:
    """The rate's logarithm is an AR(1) process with deviation `variation`. The long-run mean is `kbps`."""
    if not variation:
        return ((span_s, kbps),)
    level, steps = _normal(rng), []
    for _ in range(math.ceil(span_s / _STEP_S)):
        steps.append((_STEP_S, round(kbps * math.exp(variation * level - variation**2 / 2), 1)))
        level = _STEP_MEMORY * level + math.sqrt(1 - _STEP_MEMORY**2) * _normal(rng)
    return tuple(steps)


def _normal(rng: random.Random) -> float:
    """Box and Muller's. Only `random()` is promised to give the same numbers in every Python."""
    return math.sqrt(-2 * math.log(1 - rng.random())) * math.cos(2 * math.pi * rng.random())


def _cut(steps: Steps, start_s: float, length_s: float) -> Steps:
    """`length_s` of the repeating steps."""
    round_s = sum(seconds for seconds, _ in steps)

    def pieces(skip_s: float, left_s: float) -> Iterator[tuple[float, float]]:
        for seconds, kbps in cycle(steps):
            if (taken_s := round(min(seconds - skip_s, left_s), 6)) > 0:
                yield taken_s, kbps
                left_s -= taken_s
            skip_s = max(skip_s - seconds, 0)
            if left_s < 1e-6:
                return

    return tuple(pieces(start_s % round_s, length_s))
