"""The parameters whose meaning and unit are known by their name, so that measured figures can be put in."""

from collections.abc import Mapping

from storage.session import Session
from storage.tables.reader import column_name

# In our own units.
MEANINGS = {
    "throughput_kbps": "Throughput of the network, in kbit/s.",
    "rtt_ms": "Round-trip time, in ms.",
    "jitter_ms": "Variation of the delay, in ms.",
    "packet_loss_pct": "Packets lost, in percent.",
    "video_bitrate_kbps": "Mean bitrate of the video that was played, in kbit/s.",
    "video_height_px": "Height of the picture, in pixels.",
    "video_fps": "Frames a second.",
    "startup_delay_s": "Wait for the first frame, in seconds.",
    "stall_count": "Number of stalls after the start.",
    "stall_duration_s": "Total length of the stalls, in seconds.",
    "stall_length_s": "Mean length of one stall, in seconds.",
    "stall_share_pct": "Stalled time over stalled and played time, in percent.",
    "switch_count": "Number of changes of quality.",
    "played_s": "Length of the video that was played, in seconds.",
    "mos": "Mean opinion score, from 1 to 5.",
}
# What data sets call the paper's device types.
DEVICES = {"pc": "desktop", "phone": "mobile", "hdtv": "tv", "uhdtv": "tv"}
# By our unit: other units, and how many of ours each is.
_UNITS = {"kbps": {"bps": 1e-3, "mbps": 1e3}, "ms": {"s": 1e3}, "s": {"ms": 1e-3}, "pct": {"ratio": 100.0}}
_SPELLINGS = {name: (name, 1.0) for name in MEANINGS} | {
    f"{name.rpartition('_')[0]}_{unit}": (name, factor)
    for name in MEANINGS
    for unit, factor in _UNITS.get(name.rpartition("_")[2], {}).items()
}
# The words by which papers name the same things.
_TOPICS = {
    "stall": ("stall", "rebuffer", "buffering", "freez"),
    "startup": ("startup", "start_up", "initial_delay", "initial_load", "initial_buffer", "join_time"),
    "bitrate": ("bitrate", "bit_rate"),
    "switch": ("switch",),
    "loss": ("loss",),
    "throughput": ("throughput", "bandwidth"),
    "rtt": ("rtt", "latency", "round_trip"),
    "jitter": ("jitter",),
    "resolution": ("resolution", "height"),
    "fps": ("fps", "frame_rate", "framerate"),
}


def ours(name: str) -> tuple[str, float]:
    """Our name for a parameter, and what to multiply its values by. One that we do not know stays."""
    return _SPELLINGS.get(column_name(name), (column_name(name), 1.0))


def topics(name: str) -> set[str]:
    return {topic for topic, words in _TOPICS.items() if any(word in column_name(name) for word in words)}


def converted(figures: Mapping[str, float], names: tuple[str, ...]) -> dict[str, float]:
    """Those of `names` that the figures give, each in the unit of its name."""
    own = {ours(name)[0]: value * ours(name)[1] for name, value in figures.items()}
    found = {name: own[ours(name)[0]] / ours(name)[1] for name in names if ours(name)[0] in own}
    return {name: float(f"{value:.12g}") for name, value in found.items()}  # or 0.07 * 100 is over 7


def playback_metrics(session: Session) -> dict[str, float]:
    names = ("video_bitrate_kbps", "video_height_px", "video_fps", "startup_delay_s", "switch_count")
    found = {name: getattr(session, name) for name in (*names, "stall_count", "stall_duration_s", "played_s")}
    if session.played_s and session.stall_count is not None and session.stall_duration_s is not None:
        found["stall_length_s"] = (
            session.stall_duration_s / session.stall_count if session.stall_count else None
        )
        found["stall_share_pct"] = 100 / (1 + session.played_s / s) if (s := session.stall_duration_s) else 0
    return {name: float(value) for name, value in found.items() if value is not None}
