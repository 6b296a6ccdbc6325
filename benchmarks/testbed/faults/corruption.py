"""Makes a test clip with one segment of pictures that no decoder can read."""

import random
from dataclasses import asdict, dataclass
from pathlib import Path

import av

from benchmarks.testbed.clips import Clip
from collector.recorder.cache import cache_folder

_LENGTH_BYTES = 4
_NAL_TYPE_MASK = 0x1F
_SLICE_TYPES = (1, 5)  # the NAL units of ordinary pictures and of keyframes


@dataclass(frozen=True)
class CorruptClip(Clip):
    """Describes an H.264 clip whose slices are noise in segment number `segment`, counted from 1.

    The container and the sound stay valid, so the damage shows only when the decoder reaches it.
    """

    segment: int = 1

    @property
    def file(self) -> Path:
        """Returns the damaged copy of the clip's file, which is made at first use."""
        fields = asdict(self)
        del fields["segment"]
        intact = Clip(**fields).file
        name = f"corrupt-{self.segment}-{intact.parent.name}"
        return cache_folder(name, lambda folder: self._write(intact, folder / intact.name)) / intact.name

    def _write(self, intact: Path, file: Path) -> None:
        with av.open(str(intact)) as container:
            frames = [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.pos]
        data = bytearray(intact.read_bytes())
        first = (self.segment - 1) * self.frames_per_segment
        for position, size in frames[first : first + self.frames_per_segment]:
            _scramble_slices(data, position, position + size)
        file.write_bytes(data)


def _scramble_slices(data: bytearray, position: int, end: int) -> None:
    """Overwrites with noise the slices among the length-prefixed NAL units from `position` to `end`."""
    noise = random.Random(position)
    while position < end:
        header = position + _LENGTH_BYTES
        length = int.from_bytes(data[position:header])
        if data[header] & _NAL_TYPE_MASK in _SLICE_TYPES:
            # Without zeros, the noise cannot hold a start code.
            data[header + 1 : header + length] = noise.choices(range(1, 256), k=length - 1)
        position = header + length
