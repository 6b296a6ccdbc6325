"""Builds a link from a preset, from parameters or from a trace. docs/lab.md defines the parameters.

A link's rate is a list of steps, each (seconds, kbit/s), which repeats when it runs out.
"""

import math
import random
from collections.abc import Mapping
from itertools import cycle

from collector.derive.network.link_capacity import LinkCapacity
from collector.errors import PlanError
from collector.lab.links.traces import Trace
from storage.lab import Link, Steps

# These are round numbers of our own choosing, typical of their kind. They measure no real network.
PRESETS: dict[str, dict[str, float]] = {
    "3g": {"kbps": 1600, "rtt_ms": 150, "jitter_ms": 20, "loss_pct": 0.1, "queue_ms": 600, "variation": 0.4},
    "lte": {"kbps": 12_000, "rtt_ms": 50, "jitter_ms": 8, "queue_ms": 250, "variation": 0.4},
    "5g": {"kbps": 50_000, "rtt_ms": 20, "jitter_ms": 3, "queue_ms": 100, "variation": 0.3},
    "dsl": {"kbps": 8000, "rtt_ms": 30, "jitter_ms": 1, "queue_ms": 150},
    "satellite": {"kbps": 15_000, "rtt_ms": 620, "jitter_ms": 10, "loss_pct": 0.1},
    "congested-wifi": {"kbps": 4000, "rtt_ms": 40, "jitter_ms": 15, "loss_pct": 1, "variation": 0.7},
}
# Every parameter of a link, with its lowest and highest value. A campaign draws them in this order.
LINK_PARAMETERS: dict[str, tuple[float, float]] = {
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
MAX_JITTER_SHARE = 0.4  # of the round trip

_MIN_QUEUE_BYTES = 10 * 1500  # ten packets
_MIN_DEFAULT_QUEUE_MS = 100
# A varying rate changes this often, and each step's logarithm has this correlation with the one before.
_STEP_S = 2.0
_STEP_CORRELATION = 0.7
# The steps last this much longer than the watching, in case playback starts late.
_SPARE_S = 120
# An outage starts between these shares of the time that is watched.
_OUTAGE_START_SHARES = (0.15, 0.7)


def make_link(
    parameters: Mapping[str, float],
    *,
    preset: str | None = None,
    trace: Trace | None = None,
    congestion_control: str = Link.congestion_control,
    seconds: float,
    seed: int,
) -> Link:
    """Returns the link that a preset, a trace and single parameters describe together.

    Args:
        parameters: Values for keys of `LINK_PARAMETERS`. They override the preset's and the trace's.
        preset: A key of PRESETS.
        trace: A recorded rate to follow, in place of `kbps` and `variation`.
        congestion_control: The server's TCP algorithm.
        seconds: How long the session will watch.
        seed: Decides the variation, the time of the outage, the jitter and the losses.

    Raises:
        PlanError: A value is out of range, the values contradict each other, or nothing gives a rate.
    """
    preset_name = _preset_name(preset)
    if congestion_control not in CONGESTION_CONTROLS:
        raise PlanError(f"the congestion control is one of {', '.join(CONGESTION_CONTROLS)}")
    check_parameters(parameters)
    settings = _combine(parameters, preset_name, trace)
    rtt_ms = settings.get("rtt_ms", 0)
    max_jitter_ms = MAX_JITTER_SHARE * rtt_ms
    # Too much jitter is refused if the user asked for it, and lowered if it is the preset's.
    if parameters.get("jitter_ms", 0) > max_jitter_ms:
        raise PlanError(
            f"the jitter can be at most {MAX_JITTER_SHARE:.0%} of the round trip of {rtt_ms:g} ms"
        )

    rng = random.Random(seed)
    length_s = seconds + _SPARE_S
    trace_start_s = settings.get("trace_start_s", 0)
    if trace:
        steps = _slice_steps(trace.steps, trace_start_s, length_s)
        name = f"{trace.name} from {trace_start_s:g} s" if trace_start_s else trace.name
    else:
        steps = _varying_steps(settings["kbps"], settings.get("variation", 0), length_s, rng)
        name = preset_name or Link.name
    if not any(kbps for _, kbps in steps):
        raise PlanError(f"the trace carries nothing in the {length_s:g} s from its start; choose another")

    queue_ms = settings.get("queue_ms", max(rtt_ms, _MIN_DEFAULT_QUEUE_MS))
    queue_bytes = round(queue_ms * LinkCapacity(steps).mean_kbps(0, length_s) / 8)  # ms * kbit/s = bits
    if outage_s := settings.get("outage_s"):
        outage_start_s = round(rng.uniform(*_OUTAGE_START_SHARES) * seconds, 1)
        before = _slice_steps(steps, 0, outage_start_s)
        after = _slice_steps(steps, outage_start_s + outage_s, length_s - outage_start_s)
        steps = (*before, (outage_s, 0.0), *after)
    return Link(
        name=name,
        steps=steps,
        rtt_ms=rtt_ms,
        jitter_ms=min(settings.get("jitter_ms", 0), max_jitter_ms),
        loss_pct=settings.get("loss_pct", 0),
        queue_bytes=max(queue_bytes, _MIN_QUEUE_BYTES),
        congestion_control=congestion_control,
        seed=seed,
    )


def check_parameters(parameters: Mapping[str, float]) -> None:
    """Raises a PlanError if a link parameter is outside its limits."""
    for name, value in parameters.items():
        low, high = LINK_PARAMETERS[name]
        if not low <= value <= high:
            raise PlanError(f"{name} must be from {low:,} to {high:,}, not {value:g}")


def _preset_name(preset: str | None) -> str | None:
    """Returns the key in PRESETS for a spelling such as "Congested Wi-Fi"."""
    if preset is None:
        return None
    name = preset.lower().replace(" ", "-").replace("wi-fi", "wifi")
    if name not in PRESETS:
        raise PlanError(f"the preset is one of {', '.join(PRESETS)}, not {preset!r}")
    return name


def _combine(
    parameters: Mapping[str, float], preset_name: str | None, trace: Trace | None
) -> dict[str, float]:
    """Returns the preset's values, overridden by the trace's round trip and then by `parameters`."""
    if trace and ("kbps" in parameters or "variation" in parameters):
        raise PlanError("a trace sets the rate, so kbps and variation do not go with it")
    if "trace_start_s" in parameters and not trace:
        raise PlanError("trace_start_s needs a trace")
    settings = dict(PRESETS[preset_name]) if preset_name else {}
    if trace and trace.rtt_ms:
        settings["rtt_ms"] = trace.rtt_ms
    settings.update(parameters)
    if not trace and "kbps" not in settings:
        raise PlanError("a link needs a preset, a trace or kbps")
    return settings


def _varying_steps(kbps: float, variation: float, length_s: float, rng: random.Random) -> Steps:
    """Returns steps whose rate is log-normal, with a long-run mean of `kbps`.

        rate[i] = kbps * exp(v * z[i] - v² / 2)
        z[i + 1] = c * z[i] + √(1 - c²) * e[i]

    v is `variation`, c is _STEP_CORRELATION, and z[0] and each e[i] are standard normal. So the rate's
    logarithm is an AR(1) process with a standard deviation of v.
    """
    if not variation:
        return ((length_s, kbps),)
    steps = []
    z = _standard_normal(rng)
    for _ in range(math.ceil(length_s / _STEP_S)):
        steps.append((_STEP_S, round(kbps * math.exp(variation * z - variation**2 / 2), 1)))
        z = _STEP_CORRELATION * z + math.sqrt(1 - _STEP_CORRELATION**2) * _standard_normal(rng)
    return tuple(steps)


def _standard_normal(rng: random.Random) -> float:
    """Draws by the Box-Muller transform, since only `random()` gives the same numbers in every Python."""
    return math.sqrt(-2 * math.log(1 - rng.random())) * math.cos(2 * math.pi * rng.random())


def _slice_steps(steps: Steps, start_s: float, length_s: float) -> Steps:
    """Returns `length_s` of the repeating steps, from `start_s` on."""
    skip_s = start_s % sum(seconds for seconds, _ in steps)
    left_s = length_s
    sliced = []
    for seconds, kbps in cycle(steps):
        taken_s = round(min(seconds - skip_s, left_s), 6)
        if taken_s > 0:
            sliced.append((taken_s, kbps))
            left_s -= taken_s
        skip_s = max(skip_s - seconds, 0)
        if left_s < 1e-6:
            break
    return tuple(sliced)
