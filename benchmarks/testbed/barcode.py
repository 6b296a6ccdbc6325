"""Paints and reads the strip at the top of every test frame that gives its stream and frame numbers.

The strip is a row of white (1) and black (0) cells: a marker, and then the two numbers in binary.
"""

import numpy as np
from numpy.typing import NDArray

_MARKER = (1, 0)
_STREAM_BITS = 4
_FRAME_BITS = 12
_CELLS = len(_MARKER) + _STREAM_BITS + _FRAME_BITS
_MIN_CONTRAST = 40
_WHITE = 235
_BLACK = 16

Luma = NDArray[np.uint8]


def paint(luma: Luma, stream: int, frame: int) -> None:
    """Paints the barcode over the top eighth of the frame, in place."""
    digits = f"{stream:0{_STREAM_BITS}b}{frame:0{_FRAME_BITS}b}"
    bits = np.array([*_MARKER, *map(int, digits)])
    height, width = luma.shape
    luma[: height // 8] = np.where(bits[np.arange(width) * _CELLS // width], _WHITE, _BLACK)


def read(luma: Luma, scale: float = 1.0) -> tuple[int, int] | None:
    """Returns the stream and frame numbers of a test frame, or None where there is none.

    The frame lies at the top left and covers `scale` of the picture's width. The marker gives the
    levels of white and black, because a player may dim the video under its controls.
    """
    height, width = luma.shape[0] * scale, luma.shape[1] * scale
    cell_centres = ((np.arange(_CELLS) + 0.5) * width / _CELLS).astype(int)
    levels = luma[int(height / 16), cell_centres].astype(int)
    white, black = levels[: len(_MARKER)]
    contrast, middle = white - black, (white + black) / 2
    distances_from_black_or_white = np.abs(np.abs(levels - middle) - contrast / 2)
    if contrast < _MIN_CONTRAST or np.any(distances_from_black_or_white > contrast / 4):
        return None
    bits = "".join(str(int(level > middle)) for level in levels)
    return int(bits[len(_MARKER) : -_FRAME_BITS], 2), int(bits[-_FRAME_BITS:], 2)
