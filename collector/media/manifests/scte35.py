"""Reads the starts and ends of ad breaks from SCTE-35 messages, in their binary and their XML form."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

from collector.media.manifests.model import positive, whole
from storage.errors import QoelabError

SPLICE_INSERT = 0x05

_TABLE_ID = 0xFC
_TIME_SIGNAL = 0x06
_SEGMENTATION_DESCRIPTOR = 0x02
_TICKS_PER_SECOND = 90_000
# The segmentation types that start a break, an advertisement, a placement opportunity, a promo or an
# ad block. The type after each one ends it. Overlays are left out, because the programme goes on under them.
_AD_START_TYPES = (0x22, 0x30, 0x32, 0x34, 0x36, 0x3C, 0x3E, 0x44, 0x46)


@dataclass(frozen=True)
class Signal:
    """The start or the end of an ad break.

    `kind` is `SPLICE_INSERT`, or the segmentation type that starts such a break.
    A `duration_s` of 0 marks a place where an ad could be inserted, and None a break of unknown length.
    """

    starts: bool
    kind: int = SPLICE_INSERT
    duration_s: float | None = None

    def ends(self, start: "Signal") -> bool:
        """Whether this signal ends the break that `start` began. One ad's end does not end its block."""
        return not self.starts and (self.kind == start.kind or SPLICE_INSERT in (self.kind, start.kind))


class _CutShortError(QoelabError):
    """The message ends in the middle of a field."""


class _Bytes:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, count: int) -> bytes:
        if count > len(self.rest):
            raise _CutShortError
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def number(self, count: int = 1) -> int:
        return int.from_bytes(self.take(count))


def read_binary(data: bytes) -> list[Signal] | None:
    """Return the ad signals in a splice_info_section, or None if it is encrypted or malformed."""
    section = _Bytes(data)
    try:
        header = section.take(13)
        if header[0] != _TABLE_ID or header[4] & 0x80:
            return None
        command = section.number()
        if command == SPLICE_INSERT:
            return _splice_insert(section)
        if command != _TIME_SIGNAL:
            return []
        _skip_splice_time(section)
        descriptors = _Bytes(section.take(section.number(2)))
        signals = []
        while descriptors.rest:
            tag, descriptor = descriptors.number(), _Bytes(descriptors.take(descriptors.number()))
            if tag == _SEGMENTATION_DESCRIPTOR:
                signals += _segmentation_descriptor(descriptor)
    except _CutShortError:
        return None
    return signals


def read_xml(event: Element) -> list[Signal]:
    """Return the ad signals in the SpliceInfoSection under `event`, whose tags have no namespace."""
    signals = []
    for insert in event.iter("SpliceInsert"):
        if not _is_true(insert.get("spliceEventCancelIndicator")):
            length = insert.find("BreakDuration")
            duration_s = None if length is None else _seconds(length.get("duration"))
            signals.append(Signal(_is_true(insert.get("outOfNetworkIndicator")), SPLICE_INSERT, duration_s))
    for descriptor in event.iter("SegmentationDescriptor"):
        # AWS MediaPackage writes the type on the SegmentationUpid inside the descriptor.
        types = [each.get("segmentationTypeId", "") for each in descriptor.iter()]
        if any(types) and not _is_true(descriptor.get("segmentationEventCancelIndicator")):
            type_id = whole(next(filter(None, types)), "segmentationTypeId")
            signals += _segmentation(type_id, _seconds(descriptor.get("segmentationDuration")))
    return signals


def _splice_insert(command: _Bytes) -> list[Signal]:
    command.take(4)
    if command.number() & 0x80:  # The event is cancelled.
        return []
    flags = command.number()
    out_of_network, whole_programme, has_duration, immediate = (flags & 0x80 >> bit for bit in range(4))
    for _ in range(1 if whole_programme else command.number()):
        if not whole_programme:
            command.take(1)
        if not immediate:
            _skip_splice_time(command)
    duration_s = command.number(5) % 2**33 / _TICKS_PER_SECOND if has_duration else None
    return [Signal(bool(out_of_network), SPLICE_INSERT, duration_s)]


def _skip_splice_time(command: _Bytes) -> None:
    if command.number() & 0x80:
        command.take(4)


def _segmentation_descriptor(descriptor: _Bytes) -> list[Signal]:
    identifier = descriptor.take(8)[:4]
    if identifier != b"CUEI" or descriptor.number() & 0x80:  # It is private, or cancelled.
        return []
    flags = descriptor.number()
    if not flags & 0x80:  # It lists components.
        descriptor.take(6 * descriptor.number())
    duration_s = descriptor.number(5) / _TICKS_PER_SECOND if flags & 0x40 else None
    descriptor.take(1)
    descriptor.take(descriptor.number())  # The programme's identifier.
    return _segmentation(descriptor.number(), duration_s)


def _segmentation(type_id: int, duration_s: float | None) -> list[Signal]:
    if type_id in _AD_START_TYPES:
        return [Signal(True, type_id, duration_s)]
    if type_id - 1 in _AD_START_TYPES:
        return [Signal(False, type_id - 1)]
    return []


def _seconds(ticks: str | None) -> float | None:
    return None if ticks is None else (positive(ticks, "SCTE-35 duration") or 0.0) / _TICKS_PER_SECOND


def _is_true(text: str | None) -> bool:
    return text in ("true", "1")
