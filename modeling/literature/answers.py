"""What the records say to a question that `translate` was asked."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from modeling.literature.curve import Curve, UnknownError, curve_of
from modeling.literature.quantities import ours, topics
from modeling.literature.solving import highest, invert, predict
from storage.literature.record import Record
from storage.tables.reader import column_name

# As the lab's players use. Over these a lost packet is sent again, and harms no picture.
_RELIABLE = re.compile(r"(?<![a-z])(dash|hls|https?|tcp|quic|has)(?![a-z])", re.IGNORECASE)
_BY_TRANSPORT = {"loss", "rtt", "jitter"}
# A fit to a five-point scale may overshoot it a little.
_MOST_MOS = 5.5
_SHOWN = {"id", "source", "scenario", "protocol", "device_type", "relationship", "labelling"}


def answer_forward(records: Iterable[Record], figures: Mapping[str, float]) -> list[dict[str, Any]]:
    """The records about any of the figures."""
    asked = {topic for name in figures for topic in topics(name)}
    about = (
        record
        for record in records
        if any(topics(name) & asked or ours(name)[0] in figures for name in record.qos_parameter)
    )
    return _answers(about, lambda curve: predict(curve, figures))


def answer_reverse(records: Iterable[Record], mos: float, fixed: Mapping[str, float]) -> list[dict[str, Any]]:
    """The records that predict a MOS from the network or the playback."""

    def answer(curve: Curve) -> dict[str, Any]:
        if ours(curve.output)[0] != "mos":
            raise UnknownError(f"its equation gives {curve.output}")
        return invert(curve, mos, fixed)

    about = (record for record in records if "mos" in (ours(name)[0] for name in record.qoe_parameter))
    return _answers((record for record in about if any(map(topics, record.qos_parameter))), answer)


def _answers(records: Iterable[Record], answer: Callable[[Curve], dict[str, Any]]) -> list[dict[str, Any]]:
    """Those with a prediction first. Of records that were built with one equation, the first will do."""
    found: dict[object, dict[str, Any]] = {}
    for record in records:
        key = (
            (record.source, record.scenario, record.relationship)
            if record.labelling == "measured"
            else record.id
        )
        if key not in found:
            found[key] = record.model_dump(mode="json", include=_SHOWN) | {
                "prediction": None,
                "unknown": None,
            }
            try:
                found[key]["prediction"] = answer(_comparable(record))
            except UnknownError as error:
                found[key]["unknown"] = str(error)
    return sorted(found.values(), key=lambda each: not each["prediction"])


def _comparable(record: Record) -> Curve:
    """With the lab's: streaming over HTTP, and a MOS from 1 to 5."""
    if column_name(record.domain or "streaming") not in ("video_streaming", "streaming"):
        raise UnknownError(f"it is about {str(record.domain).replace('_', ' ')}, not video streaming")
    if others := [each for each in record.protocol if not _RELIABLE.search(each)]:
        raise UnknownError(f"it was found over {' and '.join(others)}, and the lab streams over HTTP")
    curve = curve_of(record)
    if (
        not record.protocol
        and record.labelling != "measured"
        and any(topics(n) & _BY_TRANSPORT for n in curve.inputs)
    ):
        raise UnknownError("it does not say over which protocol, on which the harm of loss and delay depends")
    if ours(curve.output)[0] == "mos" and max(highest(curve), curve.scale[1]) > _MOST_MOS:
        raise UnknownError("its MOS is not on a scale of 1 to 5")
    return curve
