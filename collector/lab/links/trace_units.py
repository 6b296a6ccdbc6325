"""The units that a trace's heading names."""

import re

_TIMES = {
    0.000_000_001: r"ns|nanos\w*",
    0.000_001: r"[uµ]s(ecs?)?|micros\w*",
    0.001: r"ms(ecs?)?|millis\w*",
    60: r"mins?|minutes?",
    3600: r"h|hrs?|hours?",
    1: r"s|secs?|seconds?",
}
_PER_SECOND = r"b(its?)?(ps| s| sec| per s\w*)|bits?"
_RATES = {
    1000: rf"(m|mega) ?({_PER_SECOND})",
    1: rf"(k|kilo) ?({_PER_SECOND})",
    1_000_000: rf"(g|giga) ?({_PER_SECOND})",
    0.001: r"bps|b(its?)? (s|sec|per s\w*)",
}
_RATE_WORDS = r"rate|bitrate|throughput|bandwidth|capacity|speed"


def factors(time_name: str, rate_name: str) -> tuple[float, float]:
    """To seconds and to kbit/s. A name without a unit means seconds and Mbit/s."""
    if re.search(r"B[/_ ]s|(?<![A-Za-z])[kKMG]?Bps|[Bb]yte", rate_name):
        raise ValueError(f"its rate, {rate_name}, must be in bits")
    if any(_has(time_name, unit) for unit in (*_RATES.values(), _RATE_WORDS)):
        raise ValueError(f"the time must be its first column, and {time_name} its second")
    return _factor(time_name, _TIMES, usual=1), _factor(rate_name, _RATES, usual=1000)


def names_a_unit(names: list[str]) -> bool:
    return any(_has(name, unit) for name in names for unit in (*_TIMES.values(), *_RATES.values()))


def _factor(name: str, units: dict[float, str], usual: float) -> float:
    found = next((factor for factor, unit in units.items() if _has(name, unit)), None)
    if found is None and re.search(r"[(\[/]", name):
        raise ValueError(f"the unit of {name} is not known; write s or ms, and kbit/s or Mbit/s")
    return found or usual


def _has(name: str, unit: str) -> bool:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return bool(re.search(rf"\b({unit})\b", words))
