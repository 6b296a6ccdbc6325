"""PoQeMoN and the same group's laboratory set. Their tables sum up a playback, which is enough for P.1203."""

from dataclasses import replace

import numpy as np
import pandas as pd

from modeling.data.dataset import Dataset
from modeling.data.playback import with_playback

_ASSUMED_S = 60.0
_MOST_WAITS = 50
# The height, the bitrate, the frame rate, the waiting in ms, and the number of waits if it is not one.
_LAYOUTS = (
    ["qoa_vlcresolution", "qoa_vlcbitrate", "qoa_vlcframerate", "qoa_bufferingtime", "qoa_bufferingcount"],
    ["resolution", "bitrate_video", "framerate_video", "begin_time"],
)
_NOTE = (
    f"The labels are single viewers' ratings. P.1203 assumes {_ASSUMED_S:g} s of a 16:9 picture,"
    " with the waiting spread evenly."
)


def with_p1203(data: Dataset) -> Dataset:
    """Any other table comes back as it is."""
    numbers = data.features.select_dtypes("number")
    names = next((layout for layout in _LAYOUTS if set(layout) <= set(numbers.columns)), None)
    if names is None:
        return data
    height, kbps, fps, wait_ms, *counted = (numbers[name] for name in names)
    waits = counted[0] if counted else pd.Series(1, height.index)
    usable = (height > 0) & (kbps > 0) & (fps >= 1) & (wait_ms >= 0) & waits.between(1, _MOST_WAITS)
    if not usable.any():
        return data
    chunks = pd.DataFrame(
        {
            "session": usable.cumsum() - 1,
            "rebuffering_duration": wait_ms / 1000 / waits,
            "video_bitrate": kbps,
            "chunk_duration": _ASSUMED_S / waits,
            "framerate": fps,
            "width": (height * 16 / 9).round(),
            "height": height,
        }
    )
    logs = (
        chunks[usable].loc[lambda rows: rows.index.repeat(waits[usable].astype(int))].reset_index(drop=True)
    )
    return with_playback(
        replace(data, notes=(*data.notes, _NOTE)),
        logs,
        ["mobile" if counted else "pc"] * int(usable.sum()),
        sessions=np.where(usable, chunks["session"], -1),
    )
