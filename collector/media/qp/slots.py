"""Follows the eight slots in which VP9 and AV1 keep frames, to refer to them or to show them later."""

from typing import NamedTuple

from collector.media.qp.parser import Picture
from collector.media.samples import MediaError

SLOT_COUNT = 8
ALL_SLOTS = 0xFF


class StoredFrame(NamedTuple):
    """Holds a frame's picture and, for AV1, its width and height."""

    picture: Picture
    size: tuple[int, int] = (0, 0)


class Slots:
    """Holds the frame in each slot."""

    def __init__(self) -> None:
        self._frames: dict[int, StoredFrame] = {}

    def __getitem__(self, slot: int) -> StoredFrame:
        if slot not in self._frames:
            raise MediaError("a video frame came without the frame that it refers to")
        return self._frames[slot]

    def store(self, frame: StoredFrame, slot_flags: int) -> None:
        """Puts the frame into each slot whose bit is set."""
        for slot in range(SLOT_COUNT):
            if slot_flags >> slot & 1:
                self._frames[slot] = frame
