"""Reads the `frames` that a document's video segments list, for the models that look into the stream."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.p1203.fields import as_list, as_number, as_object, wrong_value
from scoring.p1203.records import DocumentError
from scoring.p1203.series import Floats, Integers

MAX_FRAME_BYTES = 1_000_000_000
MAX_QP = 51

_FRAME_TYPES = ("I", "Non-I", "P", "B")


class FrameSizes(NamedTuple):
    """Whether each frame is an I-frame, and its size."""

    is_intra: NDArray[np.bool_]
    size_bytes: Floats


class FrameQps(NamedTuple):
    """Whether each frame is an I-frame, its number of QP values, and all values in order.

    The values of I-frames are left out.
    """

    is_intra: NDArray[np.bool_]
    counts: Integers
    values: Floats


def read_frame_sizes(segment: Mapping[str, Any]) -> FrameSizes:
    """Returns the type and the `frameSize` of each of a segment's frames."""
    frames, is_intra = _typed_frames(segment, "frameSize")
    sizes = []
    for index, frame in enumerate(frames):
        size = frame.get("frameSize")
        if isinstance(size, str) and size.isdecimal() and len(size) <= 10:  # as ffprobe prints it
            size = int(size)
        try:
            sizes.append(as_number(size, "frameSize", 0, MAX_FRAME_BYTES, "bytes"))
        except DocumentError as error:
            raise DocumentError(f"frames[{index}].{error}") from None
    return FrameSizes(is_intra, np.array(sizes, dtype=np.float64))


def read_frame_qps(segment: Mapping[str, Any]) -> FrameQps:
    """Returns the type and the `qpValues` of each of a segment's frames."""
    frames, is_intra = _typed_frames(segment, "qpValues")
    lists = [
        () if intra else _qp_values(frame, f"frames[{index}].qpValues")
        for index, (frame, intra) in enumerate(zip(frames, is_intra.tolist(), strict=True))
    ]
    counts = np.array([len(values) for values in lists], dtype=np.intp)
    return FrameQps(is_intra, counts, np.fromiter(chain.from_iterable(lists), np.float64))


def _qp_values(frame: Mapping[str, Any], field: str) -> Sequence[float]:
    values = as_list(frame.get("qpValues"), field)
    if not values:
        raise wrong_value(field, "a list of at least one QP", frame.get("qpValues"))
    # A frame may list a whole number for each of thousands of macroblocks, so those are checked all at once.
    if set(map(type, values)) == {int} and min(values) >= 0 and max(values) <= MAX_QP:
        return values
    return [as_number(value, f"{field}[{index}]", 0, MAX_QP, "(QP)") for index, value in enumerate(values)]


def _typed_frames(segment: Mapping[str, Any], needed_key: str) -> tuple[Sequence[Any], NDArray[np.bool_]]:
    """Returns a segment's frames, and whether each is an I-frame."""
    frames = as_list(segment.get("frames"), "frames")
    if not frames:
        rule = f"a list with each frame's frameType and {needed_key} in this mode"
        raise wrong_value("frames", rule, segment.get("frames"))
    is_intra = []
    for index, frame in enumerate(frames):
        if type(frame) is not dict:  # A dict skips the slower check.
            as_object(frame, f"frames[{index}]")
        kind = frame.get("frameType")
        if kind not in _FRAME_TYPES:
            raise wrong_value(f"frames[{index}].frameType", "I, Non-I, P or B", kind)
        is_intra.append(kind == "I")
    return frames, np.array(is_intra)
