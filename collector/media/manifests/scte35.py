"""Reads the starts and ends of ad breaks from SCTE-35 messages, in their binary and their XML form.

SCTE-35 is the broadcasters' standard for cues in a stream. A message marks a break either with a
splice_insert command, or with a time_signal command that is followed by segmentation descriptors.
"""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

from collector.media.manifests.values import parse_int, parse_positive
from storage.errors import QoelabError

SPLICE_INSERT = 0x05

_TABLE_ID = 0xFC
_HEADER_BYTES = 13
_EVENT_ID_BYTES = 4
_COMPONENT_BYTES = 6
_TIME_SIGNAL = 0x06
_SEGMENTATION_DESCRIPTOR = 0x02
_TICKS_PER_SECOND = 90_000
# The segmentation types that start a break, an advertisement, a placement opportunity, a promo or an
# ad block. Each one's end type is one higher. Overlays are left out, as the programme goes on under them.
_AD_START_TYPES = (0x22, 0x30, 0x32, 0x34, 0x36, 0x3C, 0x3E, 0x44, 0x46)


@dataclass(frozen=True)
class SpliceSignal:
    """Marks the start or the end of an ad break.

    Attributes:
        starts: It is the start.
        kind: `SPLICE_INSERT`, or the segmentation type that starts such a break.
        duration_s: 0 marks a place where an ad could be inserted, and None a break of unknown length.
    """

    starts: bool
    kind: int = SPLICE_INSERT
    duration_s: float | None = None

    def ends(self, start: "SpliceSignal") -> bool:
        """Returns whether this ends the break that `start` began. One ad's end does not end its block."""
        return not self.starts and (self.kind == start.kind or SPLICE_INSERT in (self.kind, start.kind))


class _CutShortError(QoelabError):
    """The message ends in the middle of a field."""


class _ByteReader:
    """Reads a message's fields in order. `rest` is what has not been read yet."""

    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, count: int) -> bytes:
        if count > len(self.rest):
            raise _CutShortError
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def number(self, byte_count: int = 1) -> int:
        return int.from_bytes(self.take(byte_count))

    def flag(self) -> bool:
        """Reads a byte, and returns its highest bit."""
        return bool(self.number() & 0x80)


def read_binary(data: bytes) -> list[SpliceSignal] | None:
    """Returns the ad signals in a splice_info_section, or None if it is encrypted or malformed."""
    section = _ByteReader(data)
    try:
        header = section.take(_HEADER_BYTES)
        is_encrypted = header[4] & 0x80
        if header[0] != _TABLE_ID or is_encrypted:
            return None
        command = section.number()
        if command == SPLICE_INSERT:
            return _splice_insert(section)
        if command == _TIME_SIGNAL:
            return _time_signal(section)
    except _CutShortError:
        return None
    return []


def read_xml(event: Element) -> list[SpliceSignal]:
    """Returns the ad signals in the SpliceInfoSection under `event`, whose tags have no namespace."""
    signals = []
    for insert in event.iter("SpliceInsert"):
        if not _is_true(insert.get("spliceEventCancelIndicator")):
            length = insert.find("BreakDuration")
            duration_s = None if length is None else _seconds(length.get("duration"))
            signals.append(
                SpliceSignal(_is_true(insert.get("outOfNetworkIndicator")), SPLICE_INSERT, duration_s)
            )
    for descriptor in event.iter("SegmentationDescriptor"):
        # AWS MediaPackage writes the type on the SegmentationUpid inside the descriptor.
        typed = [element for element in descriptor.iter() if element.get("segmentationTypeId")]
        if typed and not _is_true(descriptor.get("segmentationEventCancelIndicator")):
            type_id = parse_int(typed[0].attrib["segmentationTypeId"], "segmentationTypeId")
            signals += _segmentation(type_id, _seconds(descriptor.get("segmentationDuration")))
    return signals


def _splice_insert(command: _ByteReader) -> list[SpliceSignal]:
    command.take(_EVENT_ID_BYTES)  # Skip the event's id.
    is_cancelled = command.flag()
    if is_cancelled:
        return []
    flags = command.number()
    out_of_network = bool(flags & 0x80)
    whole_programme = bool(flags & 0x40)
    has_duration = bool(flags & 0x20)
    immediate = bool(flags & 0x10)
    # The splice time is given once for the whole programme, or else for each component after its tag.
    time_count = 1 if whole_programme else command.number()
    for _ in range(time_count):
        if not whole_programme:
            command.take(1)  # Skip the component's tag.
        if not immediate:
            _skip_splice_time(command)
    duration_s = None
    if has_duration:
        ticks = command.number(5) % 2**33  # The other seven bits are flags.
        duration_s = ticks / _TICKS_PER_SECOND
    return [SpliceSignal(out_of_network, SPLICE_INSERT, duration_s)]


def _time_signal(command: _ByteReader) -> list[SpliceSignal]:
    _skip_splice_time(command)
    descriptors = _ByteReader(command.take(command.number(2)))
    signals = []
    while descriptors.rest:
        tag, length = descriptors.number(), descriptors.number()
        descriptor = _ByteReader(descriptors.take(length))
        if tag == _SEGMENTATION_DESCRIPTOR:
            signals += _segmentation_descriptor(descriptor)
    return signals


def _skip_splice_time(command: _ByteReader) -> None:
    has_time = command.flag()
    if has_time:
        command.take(4)  # Skip the rest of the 33-bit time.


def _segmentation_descriptor(descriptor: _ByteReader) -> list[SpliceSignal]:
    identifier = descriptor.take(4)
    descriptor.take(_EVENT_ID_BYTES)  # Skip the event's id.
    if identifier != b"CUEI":  # The descriptor is private.
        return []
    is_cancelled = descriptor.flag()
    if is_cancelled:
        return []
    flags = descriptor.number()
    whole_programme, has_duration = flags & 0x80, flags & 0x40
    if not whole_programme:
        descriptor.take(_COMPONENT_BYTES * descriptor.number())  # Skip the list of components.
    duration_s = descriptor.number(5) / _TICKS_PER_SECOND if has_duration else None
    # Skip the programme's identifier, which comes as a type, a length and a value.
    descriptor.take(1)
    descriptor.take(descriptor.number())
    return _segmentation(descriptor.number(), duration_s)


def _segmentation(type_id: int, duration_s: float | None) -> list[SpliceSignal]:
    if type_id in _AD_START_TYPES:
        return [SpliceSignal(starts=True, kind=type_id, duration_s=duration_s)]
    if type_id - 1 in _AD_START_TYPES:
        return [SpliceSignal(starts=False, kind=type_id - 1)]
    return []


def _seconds(ticks: str | None) -> float | None:
    if ticks is None:
        return None
    return (parse_positive(ticks, "SCTE-35 duration") or 0.0) / _TICKS_PER_SECOND


def _is_true(text: str | None) -> bool:
    return text in ("true", "1")
