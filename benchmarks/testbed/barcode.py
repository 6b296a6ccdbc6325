"""A strip at the top of every test frame that says which stream and which frame it is."""

import numpy as np
from numpy.typing import NDArray

_MARKER = (1, 0)
_STREAM_BITS = 4
_FRAME_BITS = 12
_CELLS = len(_MARKER) + _STREAM_BITS + _FRAME_BITS

Luma = NDArray[np.uint8]


def paint(luma: Luma, stream: int, frame: int) -> None:
    bits = np.array([*_MARKER, *map(int, f"{stream:0{_STREAM_BITS}b}{frame:0{_FRAME_BITS}b}")])
    height, width = luma.shape
    luma[: height // 8] = np.where(bits[np.arange(width) * _CELLS // width], 235, 16)


def read(luma: Luma) -> tuple[int, int] | None:
    """The stream and frame numbers, where a test frame fills the picture."""
    height, width = luma.shape
    levels = luma[height // 16, ((np.arange(_CELLS) + 0.5) * width / _CELLS).astype(int)]
    bits = "".join(str(int(level > 128)) for level in levels)
    if not bits.startswith("".join(map(str, _MARKER))) or np.any(np.abs(levels.astype(int) - 128) < 60):
        return None
    return int(bits[len(_MARKER) : -_FRAME_BITS], 2), int(bits[-_FRAME_BITS:], 2)
