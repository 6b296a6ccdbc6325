"""Chooses records by what they are about, and counts them as in the paper's Figure 3."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

from modeling.literature.quantities import DEVICES, topics
from storage.errors import InputError
from storage.literature.record import Labelling, Record
from storage.tables.reader import column_name

PANELS = {
    "protocol": "Protocol",
    "network_type": "Network type",
    "device_type": "Device type",
    "video_type": "Video type",
    "year": "Year",
    "venue": "Venue",
    "qos_parameter": "QoS parameters",
    "qoe_parameter": "QoE parameters",
}
UNSTATED = "not stated"
_FIELDS = {
    "parameter": ("qos_parameter", "qoe_parameter"),
    "protocol": ("protocol",),
    "network": ("network_type",),
    "device": ("device_type",),
    "labelling": ("labelling",),
    "text": ("id", "venue", "scenario", "relationship", "description", "source"),
}


def matching(records: Iterable[Record], asked: Mapping[str, Sequence[str] | None]) -> list[Record]:
    """All that is asked must occur. Case, spaces and punctuation make no difference."""
    wanted = [(name, typed) for name, each in asked.items() for typed in each or () if name != "text"]
    wanted += [("text", word) for typed in asked.get("text") or () for word in column_name(typed).split("_")]
    for name, typed in wanted:
        if not _letters(typed):
            raise InputError(f"--{name} needs a word, not {typed!r}")
        if name == "labelling" and not any(_letters(typed) in _letters(kind) for kind in get_args(Labelling)):
            raise InputError(f"the labelling is one of {', '.join(get_args(Labelling))}, not {typed!r}")
    return [record for record in records if all(_has(record, *pair) for pair in wanted)]


def overview(records: Sequence[Record]) -> dict[str, Any]:
    """A record may count for several values, so the shares of a panel can add up to over 1."""
    panels = {}
    for name in PANELS:
        spellings: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for record in records:
            values = [spellings.setdefault(_letters(value), value) for value in _values(record, name)]
            counts.update(dict.fromkeys(values or [UNSTATED], 1))
        panels[name] = [
            {"value": value, "records": count, "share": round(count / len(records), 4)}
            for value, count in counts.most_common()
        ]
    points = Counter(point.origin for record in records for point in record.history_log)
    return {"records": len(records), "points": dict(points.most_common()), "panels": panels}


def _has(record: Record, name: str, typed: str) -> bool:
    values = [value for field in _FIELDS[name] for value in _values(record, field)]
    typed = DEVICES.get(typed.lower(), typed) if name == "device" else typed
    # A bare word for a topic finds its other words: papers say rebuffering where we say stall.
    topic = topics(typed) if name == "parameter" and "_" not in column_name(typed) else set()
    return any(_letters(typed) in _letters(value) or topic & topics(value) for value in values)


def _values(record: Record, field: str) -> Sequence[str]:
    value = getattr(record, field)
    return value if isinstance(value, tuple) else [str(value)] if value else []


def _letters(text: str) -> str:
    return column_name(text).replace("_", "")
