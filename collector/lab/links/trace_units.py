"""Finds the units of a two-column throughput trace from its heading, and checks any assumed units."""

import re

from storage.lab import Steps

# Each maps a factor (to seconds, or to kbit/s) to the pattern of the unit's spellings. The first match wins.
_TIME_UNITS = {
    0.000_000_001: r"ns|nanos\w*",
    0.000_001: r"[uµ]s(ecs?)?|micros\w*",
    0.001: r"ms(ecs?)?|millis\w*",
    60: r"mins?|minutes?",
    3600: r"h|hrs?|hours?",
    1: r"s|secs?|seconds?",
}
_BITS_PER_SECOND = r"b(its?)?(ps| s| sec| per s\w*)|bits?"
_RATE_UNITS = {
    1000: rf"(m|mega) ?({_BITS_PER_SECOND})",
    1: rf"(k|kilo) ?({_BITS_PER_SECOND})",
    1_000_000: rf"(g|giga) ?({_BITS_PER_SECOND})",
    0.001: r"bps|b(its?)? (s|sec|per s\w*)",
}
_RATE_WORDS = r"rate|bitrate|throughput|bandwidth|capacity|speed"
_BYTE_UNIT = re.compile(r"B[/_ ]s|(?<![A-Za-z])[kKMG]?Bps|[Bb]yte")
_LETTER = re.compile(r"[^\W\d_]")
# Words are separated by punctuation, by underscores, or as in camelCase.
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")

# Columns without a unit are read as seconds and Mbit/s. A mean above these limits suggests that they are
# really in milliseconds or kbit/s.
_MAX_UNNAMED_KBPS = 1_000_000
_MAX_UNNAMED_STEP_S = 300
# A trace with few steps and a low rate may be handwritten, with long steps. If a trace has many steps or a
# high rate, a mean step of _LONG_STEP_S already suggests that its times are in milliseconds.
_LONG_STEP_S = 100
_MANY_STEPS = 20
_FAST_KBPS = 100_000


def unit_factors(time_name: str, rate_name: str) -> tuple[float, float]:
    """Returns the factors that turn the two named columns into seconds and kbit/s.

    A name without a unit means seconds or Mbit/s.

    Raises:
        ValueError: The rate is in bytes, the columns are swapped, or a unit is unknown.
    """
    if _BYTE_UNIT.search(rate_name):
        raise ValueError(f"its rate, {rate_name}, must be in bits")
    if _find_factor(time_name, _RATE_UNITS) or _has_word(time_name, _RATE_WORDS):
        raise ValueError(f"the time must be its first column, and {time_name} its second")
    to_seconds = _factor_or_default(time_name, _TIME_UNITS, default=1)
    to_kbps = _factor_or_default(rate_name, _RATE_UNITS, default=1000)
    return to_seconds, to_kbps


def check_plausible(steps: Steps, time_name: str, rate_name: str) -> None:
    """Refuses a trace that makes no sense in the units assumed for it. Units that it names are trusted.

    Raises:
        ValueError: Its steps are too long for seconds, or its rates too high for Mbit/s.
    """
    total_s = sum(seconds for seconds, _ in steps)
    if not total_s:
        return
    mean_step_s = total_s / len(steps)
    mean_kbps = sum(seconds * kbps for seconds, kbps in steps) / total_s
    may_be_handwritten = len(steps) < _MANY_STEPS and mean_kbps <= _FAST_KBPS
    steps_too_long = mean_step_s > _MAX_UNNAMED_STEP_S if may_be_handwritten else mean_step_s >= _LONG_STEP_S
    doubts = []
    if steps_too_long and not _find_factor(time_name, _TIME_UNITS):
        doubts.append(f"read as seconds, its steps last {mean_step_s:,.0f} s on average")
    if mean_kbps > _MAX_UNNAMED_KBPS and not _find_factor(rate_name, _RATE_UNITS):
        doubts.append(f"read as Mbit/s, it carries {mean_kbps / 1000:,.0f} Mbit/s on average")
    if doubts:
        raise ValueError(
            f"{', and '.join(doubts)}; are its units right? "
            "Name them in a first line, such as 'time_ms kbps' or 'time_s mbps'"
        )


def names_a_unit(name: str) -> bool:
    """Returns whether a column's name holds a unit of time or of rate."""
    return bool(_find_factor(name, _TIME_UNITS) or _find_factor(name, _RATE_UNITS))


def merge_heading_rows(upper_row: list[str], lower_row: list[str]) -> list[str]:
    """Returns one name for each column of a heading that has two rows, such as names above units.

    The lower cell is used, unless it has no letter (as in "-") and the upper one names a unit.
    """
    return [
        upper if names_a_unit(upper) and not _LETTER.search(lower) else lower
        for upper, lower in zip(upper_row, lower_row, strict=True)
    ]


def _factor_or_default(name: str, units: dict[float, str], default: float) -> float:
    if factor := _find_factor(name, units):
        return factor
    if re.search(r"[(\[/]", name):  # a bracket or a slash shows that the name does have a unit
        raise ValueError(f"the unit of {name} is not known; write s or ms, and kbit/s or Mbit/s")
    return default


def _find_factor(name: str, units: dict[float, str]) -> float | None:
    return next((factor for factor, pattern in units.items() if _has_word(name, pattern)), None)


def _has_word(name: str, pattern: str) -> bool:
    words = _WORD_BREAK.sub(" ", name).lower()
    return bool(re.search(rf"\b({pattern})\b", words))
